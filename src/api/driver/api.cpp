// Errors, and the ways to find other entry points.
#include "api/driver/api.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <span>

using namespace warpsan;
using namespace warpsan::driver;

namespace {

struct ErrorName {
  int code;
  const char* name;
};

constexpr auto kErrorNames = std::to_array<ErrorName>({
#include "driver_error_names.inc"
});

// The calls of which warpsan has forms with different parameters. Of any other, the newest is given.
struct Revision {
  std::string_view name;
  int before;  // the CUDA version that replaced it
  std::string_view symbol;
};

constexpr auto kRevisions = std::to_array<Revision>({
    {"cuCtxCreate", 11040, "cuCtxCreate_v2"},
    {"cuCtxCreate", 12050, "cuCtxCreate_v3"},
    {"cuCtxGetDevice", 13000, "cuCtxGetDevice"},
    {"cuCtxSynchronize", 13000, "cuCtxSynchronize"},
    {"cuGetProcAddress", 12000, "cuGetProcAddress"},
});

void* find_driver_call(const std::string& name, int version, bool is_per_thread) {
  for (const Revision& revision : kRevisions) {
    if (revision.name == name && version < revision.before) return find_entry_point(revision.symbol);
  }
  for (const char* revision : {"_v4", "_v3", "_v2", ""}) {
    constexpr std::array kStreams{"_ptsz", "_ptds", ""};
    for (const char* streams : std::span(kStreams).last(is_per_thread ? kStreams.size() : 1)) {
      void* function = find_entry_point(name + revision + streams);
      if (function != nullptr) return function;
    }
  }
  return nullptr;
}

std::string file_holding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? std::filesystem::path(info.dli_fname).filename() : "the program";
}

// Whether anything has looked up how to launch a kernel, as each of NVIDIA's runtimes does when it starts.
std::atomic<bool> is_launching_planned = false;

}  // namespace

CUresult driver::serve(const char* name, const std::function<cudaError_t()>& body) {
  const OuterCall outer(name);
  const cudaError_t error = body();
  if (error == cudaErrorInvalidDeviceFunction) return CUDA_ERROR_INVALID_HANDLE;
  const bool is_shared = std::ranges::count(kErrorNames, error, &ErrorName::code) > 0;
  return is_shared ? static_cast<CUresult>(error) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char** pStr) {
  const auto* found = std::ranges::find(kErrorNames, error, &ErrorName::code);
  if (pStr != nullptr) *pStr = found == kErrorNames.end() ? nullptr : found->name;
  return pStr == nullptr || *pStr == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** pStr) {
  const CUresult result = cuGetErrorName(error, pStr);
  if (result == CUDA_SUCCESS) *pStr = cudaGetErrorString(static_cast<cudaError_t>(error));
  return result;
}

CUresult cuGetProcAddress(const char* symbol, void** pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* symbolStatus) {
  if (symbol == nullptr || pfn == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (std::string_view(symbol) == "cuLaunchKernel") is_launching_planned = true;
  *pfn = find_driver_call(symbol, cudaVersion, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  if (symbolStatus == nullptr) return *pfn != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
  *symbolStatus = *pfn != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

WARPSAN_EXPORT CUresult first_get_proc_address(const char* symbol, void** function, int version,
                                               cuuint64_t flags) asm("cuGetProcAddress");
CUresult first_get_proc_address(const char* symbol, void** function, int version, cuuint64_t flags) {
  return cuGetProcAddress(symbol, function, version, flags, nullptr);
}

// NVIDIA's own runtime starts with this, wherever it is linked in and could not be replaced. A run-time
// compiler asks too, for its cache, and does without.
CUresult cuGetExportTable(const void** /*ppExportTable*/, const CUuuid* /*pExportTableId*/) {
  if (!is_launching_planned) return CUDA_ERROR_NOT_SUPPORTED;
  const std::string caller = file_holding(__builtin_return_address(0));
  return WARPSAN_SERVE(query([&](Context& context) {
    context.timeline().report(
        {.cause = report::Gap::Cause::kUnsupported,
         .message =
             fmt::format("`{}` needs NVIDIA's private driver interface, so its work on the GPU cannot be "
                         "run or checked",
                         caller),
         .help = {
             "if it is yours, it holds a static CUDA runtime and has been stripped: keep its symbols, or "
             "link it with `-cudart shared`",
             "if it is cuBLAS or another of NVIDIA's libraries, use `--gpu`, or leave out the tests that "
             "call it, as with `ctest -E`"}});
    return Status::kNotSupported;
  }));
}
