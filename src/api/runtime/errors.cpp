#include <algorithm>
#include <array>

#include "api/runtime/api.h"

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

// CUDA's own words, which programs compare, for the usual errors.
constexpr std::array kDescriptions = std::to_array<ErrorText>({
    {cudaSuccess, "no error"},
    {cudaErrorInvalidValue, "invalid argument"},
    {cudaErrorMemoryAllocation, "out of memory"},
    {cudaErrorInitializationError, "initialization error"},
    {cudaErrorInvalidConfiguration, "invalid configuration argument"},
    {cudaErrorInvalidPitchValue, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {cudaErrorInvalidChannelDescriptor, "invalid channel descriptor"},
    {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {cudaErrorInvalidDeviceFunction, "invalid device function"},
    {cudaErrorInvalidDevice, "invalid device ordinal"},
    {cudaErrorNoKernelImageForDevice, "no kernel image is available for execution on the device"},
    {cudaErrorUnsupportedLimit, "limit is not supported on this architecture"},
    {cudaErrorInvalidPtx, "a PTX JIT compilation failed"},
    {cudaErrorInvalidResourceHandle, "invalid resource handle"},
    {cudaErrorIllegalState, "the operation cannot be performed in the present state"},
    {cudaErrorSymbolNotFound, "named symbol not found"},
    {cudaErrorNotReady, "device not ready"},
    {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
    {cudaErrorAssert, "device-side assert triggered"},
    {cudaErrorLaunchFailure, "unspecified launch failure"},
    {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
    {cudaErrorNotPermitted, "operation not permitted"},
    {cudaErrorNotSupported, "operation not supported"},
    {cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
    {cudaErrorStreamCaptureInvalidated, "operation failed due to a previous error during capture"},
    {cudaErrorUnknown, "unknown error"},
});

}  // namespace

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
