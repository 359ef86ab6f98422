#include "gpu/real_driver.h"

#include <dlfcn.h>
#include <fmt/core.h>

namespace warpsan::gpu {
namespace {

CUresult missing_entry_point() { return CUDA_ERROR_NOT_SUPPORTED; }

}  // namespace

// A sanitizer's runtime calls `dlsym` before it is ready itself.
__attribute__((no_sanitize("address", "undefined"))) SymbolLookup* system_dlsym() {
  static SymbolLookup* found = nullptr;
  if (found == nullptr) found = reinterpret_cast<SymbolLookup*>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
  return found;
}

void* find_in_driver(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* found = driver == nullptr ? nullptr : system_dlsym()(driver, name);
  return found != nullptr ? found : reinterpret_cast<void*>(missing_entry_point);
}

report::Gap gap_for_exception() {
  try {
    throw;
  } catch (const Obstacle& obstacle) {
    return obstacle.gap;
  } catch (const std::bad_alloc&) {
    return {report::Gap::Cause::kLimit, "the host ran out of memory"};
  } catch (const std::exception& error) {
    return {report::Gap::Cause::kInternalError, error.what()};
  }
}

report::Gap lack_of_device_memory() {
  return {.cause = report::Gap::Cause::kLimit,
          .message = "there is too little device memory for the shadow",
          .help = {"give the program a smaller input, or let it reserve less memory"}};
}

CUcontext present_context() {
  CUcontext context = nullptr;
  WARPSAN_REAL(cuCtxGetCurrent)(&context);
  return context;
}

std::string name_of(CUresult result) {
  const char* name = nullptr;
  WARPSAN_REAL(cuGetErrorName)(result, &name);
  return name != nullptr ? name : fmt::format("error {}", static_cast<int>(result));
}

void require(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw Obstacle{lack_of_device_memory()};
  throw Obstacle{{.cause = report::Gap::Cause::kProgramFailed,
                  .message = fmt::format("the driver answered `{}` with `{}`", call, name_of(result))}};
}

}  // namespace warpsan::gpu
