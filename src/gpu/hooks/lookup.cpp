// A program that is linked with the driver finds our entry points first, since we are preloaded. These two
// give them to one that looks them up.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "gpu/hooks/hooks.h"

namespace warpsan::gpu {
namespace {

// Each form that we have, by the CUDA version that brought it.
struct Form {
  std::string_view name;
  int version;
  std::string_view suffix;
};

constexpr auto kForms = std::to_array<Form>({
    {"cuCtxDestroy", 4000, "_v2"},
    {"cuDevicePrimaryCtxRelease", 7000, ""},
    {"cuDevicePrimaryCtxRelease", 11000, "_v2"},
    {"cuDevicePrimaryCtxReset", 7000, ""},
    {"cuDevicePrimaryCtxReset", 11000, "_v2"},
    {"cuGetProcAddress", 11030, ""},
    {"cuGetProcAddress", 12000, "_v2"},
    {"cuGraphExecKernelNodeSetParams", 12000, "_v2"},
    {"cuGraphExecUpdate", 12000, "_v2"},
    {"cuIpcOpenMemHandle", 11000, "_v2"},
    {"cuMemAlloc", 3020, "_v2"},
    {"cuMemAllocHost", 3020, "_v2"},
    {"cuMemAllocPitch", 3020, "_v2"},
    {"cuMemFree", 3020, "_v2"},
    {"cuMemHostRegister", 6050, "_v2"},
    {"cuModuleGetGlobal", 3020, "_v2"},
});

// Null unless we define it.
void* hook_named(const std::string& name) {
  static void* const ourselves = [] {
    Dl_info info{};
    dladdr(reinterpret_cast<void*>(&hook_named), &info);
    return dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  void* hook = system_dlsym()(ourselves, name.c_str());
  dlerror();
  return hook;
}

// An entry point that is not in the table has had one form up to the version of our headers. The driver says
// whether the program has asked for the same form as ours.
void put_in_hook(const char* name, void** function, int version, cuuint64_t flags) {
  const auto try_form = [&](const Form& form) {
    const std::string symbol = std::string(name) + std::string(form.suffix);
    void* hook =
        flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? hook_named(symbol + "_ptsz") : nullptr;
    if (hook == nullptr) hook = hook_named(symbol);
    void* real = nullptr;
    if (hook != nullptr) WARPSAN_REAL(cuGetProcAddress)(name, &real, form.version, flags, nullptr);
    if (real != nullptr && real == *function) *function = hook;
  };
  if (std::ranges::count(kForms, name, &Form::name) == 0)
    try_form({name, std::min(version, CUDA_VERSION), ""});
  for (const Form& form : kForms) {
    if (form.name == name) try_form(form);
  }
}

[[gnu::noinline]] void* find_driver_symbol(void* library, const char* name) {
  void* hook = hook_named(name);
  void* found = system_dlsym()(library, name);
  return found != nullptr && hook != nullptr ? hook : found;
}

}  // namespace
}  // namespace warpsan::gpu

using namespace warpsan::gpu;

// The C library finds RTLD_NEXT from its return address, so the call to it has to be a jump.
#ifndef __clang__
__attribute__((optimize("O2", "optimize-sibling-calls")))
#endif
__attribute__((visibility("default"), no_sanitize("address", "undefined"))) void*
dlsym(void* handle, const char* name) noexcept {
  const bool is_of_driver = name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
  // Another preloaded library that asks for the next definition is behind us already.
  if (is_of_driver && handle != RTLD_NEXT) return find_driver_symbol(handle, name);
  return reinterpret_cast<void* (*)(void*, const char*) noexcept>(system_dlsym())(handle, name);
}

CUresult cuGetProcAddress(const char* symbol, void** pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* symbolStatus) {
  const CUresult result = WARPSAN_REAL(cuGetProcAddress)(symbol, pfn, cudaVersion, flags, symbolStatus);
  if (result == CUDA_SUCCESS && *pfn != nullptr) put_in_hook(symbol, pfn, cudaVersion, flags);
  return result;
}

WARPSAN_HOOK first_get_proc_address(const char* symbol, void** function, int version,
                                    cuuint64_t flags) asm("cuGetProcAddress");
CUresult first_get_proc_address(const char* symbol, void** function, int version, cuuint64_t flags) {
  const CUresult result = cuGetProcAddress(symbol, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}
