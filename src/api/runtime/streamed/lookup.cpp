// The runtime's way to the driver's entry points.
#include "api/common/default_stream.h"
#include "api/common/driver_lookup.h"
#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr, unsigned cudaVersion,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* driverStatus) {
  if (symbol == nullptr || funcPtr == nullptr) return remember(Status::kInvalidValue);
  cuda::Process::instance().initialise_driver();
  const bool is_per_thread = flags == cudaEnablePerThreadDefaultStream ||
                             (flags == cudaEnableDefault && kNullStream == cuda::Streams::kPerThread);
  *funcPtr = find_driver_call(symbol, static_cast<int>(cudaVersion), is_per_thread);
  if (driverStatus != nullptr)
    *driverStatus = *funcPtr != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPoint(const char* symbol, void** funcPtr, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* driverStatus) {
  constexpr unsigned kVersion = 12000;  // runtime 13 deprecates this call
  return cudaGetDriverEntryPointByVersion(symbol, funcPtr, kVersion, flags, driverStatus);
}
