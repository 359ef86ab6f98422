// The few operations on 32 lanes that a compiler does not find by itself. Each has a portable form, and
// others for the targets that have an instruction for it.
#pragma once

#include <algorithm>
#include <cstring>

#include "support/lanes.h"
#include "support/vector_target.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace warpsan {

// Memory that `Simd::gather_near` reads has this many readable bytes after it.
inline constexpr u32 kGatherSlack = 2 * sizeof(Lanes) + 16;

// Starts to bring `bytes` bytes into the cache. The address need not be valid.
inline void prefetch(const void* base, u64 offset, u32 bytes) {
  const u64 first = reinterpret_cast<u64>(base) + offset;
  for (u64 line = first & ~u64{63}; line < first + bytes; line += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(line));
}

struct PortableSimd {
  // The lanes whose top bit is set.
  static LaneMask sign_bits(const Lanes& values) {
    return lanes_where([&](u32 lane) { return values[lane] >> 31 != 0; });
  }

  // Copies `kBytes` bytes for every lane, from `kScale * indices[lane]` bytes past `base`.
  template <u32 kBytes, u32 kScale = 1>
  static void gather_into(void* values, const void* base, const Lanes& indices) {
#pragma GCC unroll 32
    for (size_t lane = 0; lane < kWarpSize; ++lane) {
      std::memcpy(static_cast<u8*>(values) + kBytes * lane,
                  static_cast<const u8*>(base) + size_t{kScale} * indices[lane], kBytes);
    }
  }

  template <u32 kScale>
  static Lanes gather(const void* base, const Lanes& indices) {
    Lanes values;
    gather_into<4, kScale>(values.data(), base, indices);
    return values;
  }

  // Gathers neighbouring words for each lane, where none ends more than kNearBytes past `base`.
  static constexpr u32 kNearBytes = 0;
  template <size_t kWords>
  static void gather_near(std::array<Lanes, kWords>& values, const u8* base, const Lanes& offsets) {
    for (size_t word = 0; word < kWords; ++word) values[word] = gather<1>(base + 4 * word, offsets);
  }

  static Lanes permute(const Lanes& values, const Lanes& sources) {
    return gather<4>(values.data(), sources);
  }

  // Stores each lane's `kBytes` bytes of `values` at `kScale * indices[lane]` bytes.
  template <u32 kBytes, u32 kScale = 1>
  static void scatter(void* base, const Lanes& indices, const void* values, LaneMask lanes) {
    const auto store = [&](size_t lane) {
      std::memcpy(static_cast<u8*>(base) + size_t{kScale} * indices[lane],
                  static_cast<const u8*>(values) + kBytes * lane, kBytes);
    };
    if (lanes != kAllLanes) {
      for (const u32 lane : EachLane(lanes)) store(lane);
      return;
    }
#pragma GCC unroll 32
    for (u32 lane = 0; lane < kWarpSize; ++lane) store(lane);
  }

  // Whether any two lanes are equal.
  static bool has_duplicates(const Lanes& values) {
    const std::array twice{values, values};
    const auto* rotated = reinterpret_cast<const u32*>(twice.data());
    Lanes equal{};
    for (u32 distance = 1; distance <= kWarpSize / 2; ++distance) {
      for (u32 lane = 0; lane < kWarpSize; ++lane)
        equal[lane] |= values[lane] == rotated[lane + distance] ? ~0U : 0;
    }
    return sign_bits(equal) != 0;
  }
};

template <VectorTarget Target>
struct SimdForms : PortableSimd {};

#if defined(__x86_64__)
// NOLINTBEGIN(portability-simd-intrinsics)
template <>
struct SimdForms<VectorTarget::kAvx2> : PortableSimd {
  [[WARPSAN_AVX2]] static __m256i quarter(const Lanes& values, size_t index) {
    return _mm256_load_si256(reinterpret_cast<const __m256i*>(&values[8 * index]));
  }

  [[WARPSAN_AVX2]] static bool has_duplicates(const Lanes& values) {
    const __m256i next_lane = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0);
    __m256i equal = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (size_t turning = 0; turning < 4; ++turning) {
      __m256i turned = quarter(values, turning);
#pragma GCC unroll 8
      for (size_t turns = 0; turns < 8; ++turns) {
        for (size_t fixed = 0; fixed < turning + (turns > 0 ? 1 : 0); ++fixed)
          equal |= _mm256_cmpeq_epi32(turned, quarter(values, fixed));
        turned = _mm256_permutevar8x32_epi32(turned, next_lane);
      }
    }
    return _mm256_movemask_epi8(equal) != 0;
  }

  [[WARPSAN_AVX2]] static LaneMask sign_bits(const Lanes& values) {
    LaneMask lanes = 0;
    for (u32 i = 0; i < 4; ++i)
      lanes |= static_cast<u32>(_mm256_movemask_ps(_mm256_castsi256_ps(quarter(values, i)))) << 8 * i;
    return lanes;
  }
};

template <>
struct SimdForms<VectorTarget::kAvx512> : PortableSimd {
  [[WARPSAN_AVX512]] static __m512i half(const Lanes& values, size_t index) {
    return _mm512_load_si512(&values[16 * index]);
  }

  static constexpr __mmask16 kWhole = 0xFFFF;

  [[WARPSAN_AVX512]] static __m512i splat(u32 value) { return _mm512_set1_epi32(static_cast<int>(value)); }

  [[WARPSAN_AVX512]] static Lanes joined(__m512i low, __m512i high) {
    Lanes values;
    _mm512_store_si512(values.data(), low);
    _mm512_store_si512(&values[16], high);
    return values;
  }

  [[WARPSAN_AVX512]] static LaneMask sign_bits(const Lanes& values) {
    return _mm512_kunpackw(_mm512_movepi32_mask(half(values, 1)), _mm512_movepi32_mask(half(values, 0)));
  }

  [[WARPSAN_AVX512]] static LaneMask nonzero(const Lanes& values) {
    const __m512i low = half(values, 0);
    const __m512i high = half(values, 1);
    return _mm512_kunpackw(_mm512_test_epi32_mask(high, high), _mm512_test_epi32_mask(low, low));
  }

  [[WARPSAN_AVX512]] static Lanes choose(const void* words, const Lanes& indices) {
    const __m512i low = _mm512_loadu_si512(words);
    const __m512i high = _mm512_loadu_si512(static_cast<const u8*>(words) + 64);
    return joined(_mm512_permutex2var_epi32(low, half(indices, 0), high),
                  _mm512_permutex2var_epi32(low, half(indices, 1), high));
  }

  // Other threads may be writing the words between the lanes', which are read and dropped.
  static constexpr u32 kNearBytes = 2 * sizeof(Lanes);
  template <size_t kWords>
  [[WARPSAN_AVX512, gnu::no_sanitize_thread]] static void gather_near(std::array<Lanes, kWords>& values,
                                                                      const u8* base, const Lanes& offsets) {
    const __m512i window[]{_mm512_loadu_si512(base), _mm512_loadu_si512(base + 64),
                           _mm512_loadu_si512(base + 128), _mm512_loadu_si512(base + 192)};
#pragma GCC unroll 8
    for (size_t i = 0; i < 2 * kWords; ++i) {
      const __m512i indices =
          _mm512_add_epi32(_mm512_maskz_srli_epi32(kWhole, half(offsets, i % 2), 2), splat(i / 2));
      const __mmask16 is_upper = _mm512_test_epi32_mask(indices, splat(kWarpSize));
      _mm512_store_si512(
          &values[i / 2][16 * (i % 2)],
          _mm512_mask_blend_epi32(is_upper, _mm512_permutex2var_epi32(window[0], indices, window[1]),
                                  _mm512_permutex2var_epi32(window[2], indices, window[3])));
    }
  }

  [[WARPSAN_AVX512]] static LaneMask equal(const Lanes& a, const Lanes& b) {
    return _mm512_kunpackw(_mm512_cmpeq_epi32_mask(half(a, 1), half(b, 1)),
                           _mm512_cmpeq_epi32_mask(half(a, 0), half(b, 0)));
  }

  [[WARPSAN_AVX512]] static void fill(Lanes& values, u32 value, LaneMask lanes) {
    values = joined(_mm512_mask_blend_epi32(lanes, half(values, 0), splat(value)),
                    _mm512_mask_blend_epi32(lanes >> 16, half(values, 1), splat(value)));
  }

  static Lanes permute(const Lanes& values, const Lanes& sources) { return choose(values.data(), sources); }

  [[WARPSAN_AVX512]] static bool has_duplicates(const Lanes& values) {
    const __m512i high = half(values, 1);
    const __m512i within = _mm512_conflict_epi32(half(values, 0)) | _mm512_conflict_epi32(high);
    u32 equal = _mm512_test_epi32_mask(within, within);
#pragma GCC unroll 16
    for (u32 lane = 0; lane < kWarpSize / 2; ++lane) {
      equal |= _mm512_cmpeq_epi32_mask(high, splat(values[lane]));
    }
    return equal != 0;
  }
};
// NOLINTEND(portability-simd-intrinsics)
#endif

template <VectorTarget Target>
struct Simd : SimdForms<Target> {
  // As `lanes_where`.
  template <typename Predicate>
  static LaneMask where(const Predicate& holds) {
    Lanes flags;
    for (u32 lane = 0; lane < kWarpSize; ++lane) flags[lane] = holds(lane) ? ~0U : 0;
    return SimdForms<Target>::sign_bits(flags);
  }

  static LaneMask nonzero(const Lanes& values) {
    if constexpr (requires { SimdForms<Target>::nonzero(values); }) return SimdForms<Target>::nonzero(values);
    return where([&](u32 lane) { return values[lane] != 0; });
  }

  static LaneMask equal(const Lanes& a, const Lanes& b) {
    if constexpr (requires { SimdForms<Target>::equal(a, b); }) return SimdForms<Target>::equal(a, b);
    return where([&](u32 lane) { return a[lane] == b[lane]; });
  }
  static LaneMask equal(const Lanes& values, u32 value) { return equal(values, broadcast(value)); }

  // The lanes whose value is `base` plus their step.
  static LaneMask follow(const Lanes& values, u32 base, const Lanes& steps) {
    Lanes expected;
    for (u32 lane = 0; lane < kWarpSize; ++lane) expected[lane] = base + steps[lane];
    return equal(values, expected);
  }

  static void fill(Lanes& values, u32 value, LaneMask lanes) {
    if constexpr (requires { SimdForms<Target>::fill(values, value, lanes); })
      return SimdForms<Target>::fill(values, value, lanes);
    blend(values, broadcast(value), lanes);
  }

  // The least and the greatest.
  static std::pair<u32, u32> bounds(const Lanes& values) {
    u32 least = ~u32{0};
    u32 greatest = 0;
    for (const u32 value : values) {
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    return {least, greatest};
  }

  // For offsets below 2^31.
  static bool are_distinct(const Lanes& offsets, LaneMask lanes) {
    Lanes marked;
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      marked[lane] = (lanes & kLaneBits[lane]) != 0 ? offsets[lane] : ~lane;
    return !SimdForms<Target>::has_duplicates(marked);
  }
};

}  // namespace warpsan
