#include "api/common/error_texts.h"

#include <driver_types.h>

#include <algorithm>
#include <array>
#include <span>

namespace warpsan::api {
namespace {

struct ErrorText {
  int code;
  const char* text;
};

constexpr std::array kRuntimeNames = std::to_array<ErrorText>({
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
    {cudaErrorDeviceUninitialized, "invalid device context"},
    {cudaErrorNoKernelImageForDevice, "no kernel image is available for execution on the device"},
    {cudaErrorUnsupportedLimit, "limit is not supported on this architecture"},
    {cudaErrorInvalidPtx, "a PTX JIT compilation failed"},
    {cudaErrorInvalidResourceHandle, "invalid resource handle"},
    {cudaErrorIllegalState, "the operation cannot be performed in the present state"},
    {cudaErrorSymbolNotFound, "named symbol not found"},
    {cudaErrorNotReady, "device not ready"},
    {cudaErrorLaunchOutOfResources, "too many resources requested for launch"},
    {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
    {cudaErrorContextIsDestroyed, "context is destroyed"},
    {cudaErrorAssert, "device-side assert triggered"},
    {cudaErrorLaunchFailure, "unspecified launch failure"},
    {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
    {cudaErrorNotPermitted, "operation not permitted"},
    {cudaErrorNotSupported, "operation not supported"},
    {cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
    {cudaErrorStreamCaptureInvalidated, "operation failed due to a previous error during capture"},
    {cudaErrorUnknown, "unknown error"},
});

constexpr std::array kDriverNames = std::to_array<ErrorText>({
#include "driver_error_names.inc"
});

const char* text_in(std::span<const ErrorText> table, int code, const char* otherwise) {
  const auto found = std::ranges::find(table, code, &ErrorText::code);
  return found == table.end() ? otherwise : found->text;
}

}  // namespace

const char* runtime_error_name(int code) { return text_in(kRuntimeNames, code, "unrecognized error code"); }

const char* driver_error_name(int code) { return text_in(kDriverNames, code, nullptr); }

const char* error_description(int code) { return text_in(kDescriptions, code, runtime_error_name(code)); }

}  // namespace warpsan::api
