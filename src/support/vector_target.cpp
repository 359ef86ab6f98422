#include "support/vector_target.h"

namespace warpsan {

VectorTarget best_vector_target() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return VectorTarget::kPortable;
  }
  const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? VectorTarget::kAvx512 : VectorTarget::kAvx2;
#else
  return VectorTarget::kPortable;
#endif
}

std::string_view name_of(VectorTarget target) {
  if (target == VectorTarget::kAvx512) return "avx512";
  return target == VectorTarget::kAvx2 ? "avx2" : "portable";
}

std::optional<VectorTarget> vector_target_named(std::string_view name) {
  for (const VectorTarget target : {VectorTarget::kPortable, VectorTarget::kAvx2, VectorTarget::kAvx512}) {
    if (name == name_of(target)) return target;
  }
  return std::nullopt;
}

}  // namespace warpsan
