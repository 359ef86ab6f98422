// The runtime's way to the driver's entry points.
#include "api/driver/api.h"
#include "api/runtime/streamed/default_stream.h"

using namespace warpsan;
using namespace warpsan::driver;

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr, unsigned cudaVersion,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* driverStatus) {
  if (flags == cudaEnableDefault && kNullStream == cuda::Streams::kPerThread)
    flags = cudaEnablePerThreadDefaultStream;
  CUdriverProcAddressQueryResult status{};
  const CUresult result = cuGetProcAddress_v2(symbol, funcPtr, static_cast<int>(cudaVersion), flags, &status);
  if (driverStatus != nullptr) *driverStatus = static_cast<cudaDriverEntryPointQueryResult>(status);
  return remember(static_cast<Status>(result));
}

cudaError_t cudaGetDriverEntryPoint(const char* symbol, void** funcPtr, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* driverStatus) {
  constexpr unsigned kVersion = 12000;  // runtime 13 deprecates this call
  return cudaGetDriverEntryPointByVersion(symbol, funcPtr, kVersion, flags, driverStatus);
}
