// Compiles one function for several instruction sets, and picks among them at run time.
//
// Each copy is flattened, so the loops in everything it inlines are vectorised for its target, while
// out-of-line code stays portable. Mark rare paths [[gnu::noinline]] to keep them out of the copies.
#pragma once

#include <optional>
#include <string_view>

#include "support/integers.h"

namespace warpsan {

enum class VectorTarget : u8 { kPortable, kAvx2, kAvx512 };

// The widest target that this processor runs.
VectorTarget best_vector_target();
std::string_view name_of(VectorTarget target);
std::optional<VectorTarget> vector_target_named(std::string_view name);

#if defined(__x86_64__)
#define WARPSAN_AVX2 gnu::target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt")
#define WARPSAN_AVX512 \
  gnu::target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl")
#else
#define WARPSAN_AVX2
#define WARPSAN_AVX512
#endif

// Body has a static member template `run<VectorTarget>` with the given signature.
template <typename Body, typename Signature>
struct Vectorised;

template <typename Body, typename R, typename... Args>
struct Vectorised<Body, R(Args...)> {
  [[gnu::flatten, gnu::noinline]] static R portable(Args... args) {
    return Body::template run<VectorTarget::kPortable>(args...);
  }
  [[gnu::flatten, gnu::noinline, WARPSAN_AVX2]] static R avx2(Args... args) {
    return Body::template run<VectorTarget::kAvx2>(args...);
  }
  [[gnu::flatten, gnu::noinline, WARPSAN_AVX512]] static R avx512(Args... args) {
    return Body::template run<VectorTarget::kAvx512>(args...);
  }

  // For a caller that knows its target, but should not inline the body.
  template <VectorTarget Target>
  static R call(Args... args) {
    return pick(Target)(args...);
  }

  static constexpr auto pick(VectorTarget target) {
    if (target == VectorTarget::kAvx512) return &avx512;
    return target == VectorTarget::kAvx2 ? &avx2 : &portable;
  }
};

}  // namespace warpsan
