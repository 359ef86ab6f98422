#include <algorithm>
#include <array>

#include "cudart/api.h"

using namespace warpsan;
using namespace warpsan::cudart;

namespace {

struct ErrorText {
  int code;
  const char* text;
};

constexpr std::array kNames = std::to_array<ErrorText>({
    {0, "cudaSuccess"},
#include "error_names.inc"
});

// CUDA's own words, which programs compare, for the errors that warpsan gives.
constexpr std::array kDescriptions = std::to_array<ErrorText>({
    {cudaSuccess, "no error"},
    {cudaErrorInvalidValue, "invalid argument"},
    {cudaErrorMemoryAllocation, "out of memory"},
    {cudaErrorInitializationError, "initialization error"},
    {cudaErrorInvalidConfiguration, "invalid configuration argument"},
    {cudaErrorInvalidPitchValue, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {cudaErrorInvalidDeviceFunction, "invalid device function"},
    {cudaErrorInvalidDevice, "invalid device ordinal"},
    {cudaErrorNoKernelImageForDevice, "no kernel image is available for execution on the device"},
    {cudaErrorUnsupportedLimit, "limit is not supported on this architecture"},
    {cudaErrorInvalidPtx, "a PTX JIT compilation failed"},
    {cudaErrorInvalidResourceHandle, "invalid resource handle"},
    {cudaErrorNotReady, "device not ready"},
    {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
    {cudaErrorAssert, "device-side assert triggered"},
    {cudaErrorLaunchFailure, "unspecified launch failure"},
    {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
    {cudaErrorNotPermitted, "operation not permitted"},
    {cudaErrorNotSupported, "operation not supported"},
    {cudaErrorUnknown, "unknown error"},
});

}  // namespace

namespace warpsan::cudart {

int refuse_call(const char* name) {
  return query(
      [&](Context& context) { return context.report_unsupported(std::string("CUDA call `") + name + "`"); });
}

}  // namespace warpsan::cudart

const char* cudaGetErrorName(cudaError_t error) {
  const auto* found = std::ranges::find(kNames, error, &ErrorText::code);
  return found == kNames.end() ? "unrecognized error code" : found->text;
}

const char* cudaGetErrorString(cudaError_t error) {
  const auto* found = std::ranges::find(kDescriptions, error, &ErrorText::code);
  return found == kDescriptions.end() ? cudaGetErrorName(error) : found->text;
}

cudaError_t cudaPeekAtLastError() {
  query([](Context& context) {
    context.note_last_error_read();
    return context.timeline().sticky_error();
  });
  return last_error();
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  last_error() = cudaSuccess;
  return error;
}
