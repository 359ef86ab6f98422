// Errors, and the ways to find other entry points.
#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "api/common/driver_lookup.h"
#include "api/common/error_texts.h"
#include "api/driver/api.h"

using namespace warpsan;
using namespace warpsan::driver;

namespace {

std::string file_holding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? std::filesystem::path(info.dli_fname).filename() : "the program";
}

}  // namespace

CUresult cuGetErrorName(CUresult error, const char** pStr) {
  if (pStr != nullptr) *pStr = driver_error_name(error);
  return pStr == nullptr || *pStr == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** pStr) {
  const CUresult result = cuGetErrorName(error, pStr);
  if (result == CUDA_SUCCESS) *pStr = error_description(error);
  return result;
}

CUresult cuGetProcAddress(const char* symbol, void** pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* symbolStatus) {
  if (symbol == nullptr || pfn == nullptr) return CUDA_ERROR_INVALID_VALUE;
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
  if (!has_looked_up_launching()) return CUDA_ERROR_NOT_SUPPORTED;
  const std::string caller = file_holding(__builtin_return_address(0));
  return result_of(cuda::Process::instance().with_system([&](System& system) {
    system.timeline().report(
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
