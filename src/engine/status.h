// How a CUDA call ends. The numbers are CUDA's own.
#pragma once

#include <tl/expected.hpp>

#include "support/integers.h"

namespace warpsan::engine {

enum class [[nodiscard]] Status : u32{
    kSuccess = 0,
    kInvalidValue = 1,
    kOutOfMemory = 2,
    kInitializationError = 3,
    kInvalidConfiguration = 9,
    kInvalidPitch = 12,
    kInvalidSymbol = 13,
    kInvalidCopyDirection = 21,
    kMissingConfiguration = 52,
    kInvalidDeviceFunction = 98,
    kInvalidDevice = 101,
    kNoKernelImage = 209,
    kUnsupportedLimit = 215,
    kInvalidPtx = 218,
    kInvalidHandle = 400,
    kNotReady = 600,
    kLaunchTimeout = 702,
    kAssert = 710,
    kLaunchFailure = 719,
    kCooperativeLaunchTooLarge = 720,
    kNotPermitted = 800,
    kNotSupported = 801,
    kUnknown = 999,
};

template <typename T>
using StatusOr = tl::expected<T, Status>;

[[nodiscard]] inline tl::unexpected<Status> refuse(Status status) { return tl::unexpected(status); }

}  // namespace warpsan::engine
