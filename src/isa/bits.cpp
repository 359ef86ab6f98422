// The integer instructions that count, find and move single bits.
//
// The counts avoid the processor's scalar instructions, which would keep the loop from being vectorised.
#include <algorithm>

#include "isa/form.h"

namespace warpsan::isa {
namespace {

u32 popc32(u32 a) {
  a -= a >> 1 & 0x55555555;
  a = (a & 0x33333333) + (a >> 2 & 0x33333333);
  a = (a + (a >> 4)) & 0x0f0f0f0f;
  a += a >> 8;
  return (a + (a >> 16)) & 0x3f;
}

u32 popc64(U64 a) { return popc32(a.low) + popc32(a.high); }

// Reads the exponent of the value as a float. Clearing the bit below the highest stops it rounding up, and a
// set bit 31 shows as the sign, which makes the count negative.
u32 clz32(u32 a) {
  const auto value = static_cast<float>(static_cast<s32>(a & ~(a >> 1)));
  const auto sign_and_exponent = static_cast<s32>(std::bit_cast<u32>(value) >> 23);
  return static_cast<u32>(std::min(std::max(127 + 31 - sign_and_exponent, 0), 32));
}

u32 clz64(U64 a) { return clz32(a.high != 0 ? a.high : a.low) + (a.high != 0 ? 0 : 32); }

u32 brev32(u32 a) {
  a = (a & 0x55555555) << 1 | (a >> 1 & 0x55555555);
  a = (a & 0x33333333) << 2 | (a >> 2 & 0x33333333);
  a = (a & 0x0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f);
  return __builtin_bswap32(a);
}

U64 brev64(U64 a) { return {brev32(a.high), brev32(a.low)}; }

constexpr u32 kNotFound = ~u32{0};

template <typename T>
struct Bfind {
  static u32 lane(Modifiers modifiers, T a) {
    const auto bits = Modular<T>(kIsSigned<T> && a < T{} ? ~a : a);
    u32 zeros = 0;
    if constexpr (kBits<T> == 64) {
      zeros = clz64(bits);
    } else {
      zeros = clz32(bits);
    }
    if (zeros == kBits<T>) return kNotFound;
    return modifiers.has(kShiftAmount) ? zeros : kBits<T> - 1 - zeros;
  }
};

// The position of the set bit that is `offset` set bits away from `base`, which itself counts as the first.
u32 fns(u32 mask, u32 base, s32 offset) {
  if (base >= 32) return kNotFound;
  if (offset == 0) return (mask >> base & 1) != 0 ? base : kNotFound;
  const s32 step = offset > 0 ? 1 : -1;
  for (u32 position = base; position < 32; position += static_cast<u32>(step)) {
    if ((mask >> position & 1) != 0) offset -= step;
    if (offset == 0) return position;
  }
  return kNotFound;
}

// The `count` lowest bits, for any count.
template <typename T>
T ones(u32 count) {
  const T below = ~(~T{0} << (count & (kBits<T> - 1)));
  return count < kBits<T> ? below : ~T{0};
}

template <typename T>
struct Bfe {
  static T lane(T a, Control<u32> start, Control<u32> length) {
    using Unsigned = std::make_unsigned_t<T>;
    const u32 position = start.value & 0xff;
    const u32 count = length.value & 0xff;
    const auto shifted = static_cast<Unsigned>(a >> std::min(position, kBits<T> - 1));
    const auto mask = ones<Unsigned>(count);
    if constexpr (!kIsSigned<T>) return position < kBits<T> ? shifted & mask : 0;
    const Unsigned sign = mask ^ mask >> 1;
    return static_cast<T>(((shifted & mask) ^ sign) - sign);
  }
};

template <typename T>
struct Bfi {
  static T lane(T field, T base, Control<u32> start, Control<u32> length) {
    const u32 position = start.value & 0xff;
    const T mask = ones<T>(position + (length.value & 0xff)) & ~ones<T>(position);
    return (base & ~mask) | (field << (position & (kBits<T> - 1)) & mask);
  }
};

u32 clamp_or_wrap(Modifiers modifiers, u32 count) {
  return modifiers.has(kClamp) ? std::min(count, 32U) : count & 31;
}

template <typename T>
struct Szext {
  static T lane(Modifiers modifiers, T a, Control<u32> width) {
    return Bfe<T>::lane(a, {0}, {clamp_or_wrap(modifiers, width.value)});
  }
};

u32 bmsk(Modifiers modifiers, u32 start, u32 length) {
  const u32 position = clamp_or_wrap(modifiers, start);
  return ones<u32>(position + clamp_or_wrap(modifiers, length)) & ~ones<u32>(position);
}

}  // namespace

void add_bit_forms(FormTable& table) {
  table.add<popc32>("popc.b32", kFast);
  table.add<popc64>("popc.b64", kFast);
  table.add<clz32>("clz.b32", kFast);
  table.add<clz64>("clz.b64", kFast);
  table.add<brev32>("brev.b32", kFast, Spread::kBitwise);
  table.add<brev64>("brev.b64", kRare, Spread::kBitwise);
  table.add<Bfind<u32>::lane>("bfind{.shiftamt}.u32", Fast<kPlain, kShiftAmount>{});
  table.add<Bfind>("bfind{.shiftamt}.type", Types<s32, U64, S64>{{"s32", "u64", "s64"}}, kRare);
  table.add<fns>("fns.b32", kRare);
  table.add<Bfe>("bfe.type", kWordTypes, kFast, Spread::kBitwise);
  table.add<Bfe>("bfe.type", Types<u64, s64>{{"u64", "s64"}}, kRare, Spread::kBitwise);
  table.add<Bfi>("bfi.type", Types<u32, u64>{{"b32", "b64"}}, kFast, Spread::kBitwise);
  table.add<Szext>("szext.clamp|wrap.type", kWordTypes, kRare, Spread::kBitwise);
  table.add<bmsk>("bmsk.clamp|wrap.b32", Fast<kClamp>{});
}

}  // namespace warpsan::isa
