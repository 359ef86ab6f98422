// How a CUDA call ends. The numbers are CUDA's own.
#pragma once

#include <tl/expected.hpp>

#include "module/function.h"
#include "support/integers.h"

namespace warpsan::cuda {

enum class [[nodiscard]] Status : u32{
    kSuccess = 0,
    kInvalidValue = 1,
    kOutOfMemory = 2,
    kInitializationError = 3,
    kInvalidPitch = 12,
    kInvalidSymbol = 13,
    kInvalidChannelFormat = 20,
    kInvalidCopyDirection = 21,
    kInvalidFilterSetting = 26,
    kInvalidNormSetting = 27,
    kMissingConfiguration = 52,
    kInvalidDeviceFunction = 98,
    kInvalidDevice = 101,
    kInvalidContext = 201,
    kNoKernelImage = 209,
    kUnsupportedLimit = 215,
    kInvalidPtx = 218,
    kInvalidHandle = 400,
    kIllegalState = 401,
    kLossyQuery = 402,
    kNotFound = 500,
    kNotReady = 600,
    kLaunchOutOfResources = 701,
    kLaunchTimeout = 702,
    kContextIsDestroyed = 709,
    kAssert = 710,
    kAlreadyRegistered = 712,
    kNotRegistered = 713,
    kLaunchFailure = 719,
    kCooperativeLaunchTooLarge = 720,
    kNotPermitted = 800,
    kNotSupported = 801,
    kCaptureUnsupported = 900,
    kCaptureInvalidated = 901,
    kCaptureMerge = 902,
    kCaptureUnmatched = 903,
    kCaptureUnjoined = 904,
    kCaptureIsolation = 905,
    kCaptureImplicit = 906,
    kCapturedEvent = 907,
    kGraphUpdateFailure = 910,
    kInvalidClusterSize = 912,
    kUnknown = 999,
};

template <typename T>
using StatusOr = tl::expected<T, Status>;

[[nodiscard]] inline tl::unexpected<Status> refuse(Status status) { return tl::unexpected(status); }

template <typename T>
Status status_of(const StatusOr<T>& result) {
  return result ? Status::kSuccess : result.error();
}

inline Status status_of(module::Refusal refusal) {
  switch (refusal) {
    case module::Refusal::kInvalidClusterSize:
      return Status::kInvalidClusterSize;
    case module::Refusal::kCooperativeLaunchTooLarge:
      return Status::kCooperativeLaunchTooLarge;
    case module::Refusal::kOutOfResources:
      return Status::kLaunchOutOfResources;
    case module::Refusal::kInvalidValue:
      break;
  }
  return Status::kInvalidValue;
}

}  // namespace warpsan::cuda
