// Takes the PTX out of the containers in which nvcc embeds device code.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/devices.h"
#include "support/integers.h"
#include "support/result.h"

namespace warpsan::module {

struct PtxUnit {
  std::string text;
  std::string origin;   // names it in messages
  std::string options;  // for ptxas, with blanks between them
};

struct DeviceCode {
  std::vector<PtxUnit> units;  // several after separable compilation; never none
  // Why a further unit is left out, if one is. That matters only if something is then missing.
  std::string lack;
  // Unpacks the machine code that the device would run in place of the PTX. Null if there is none.
  std::function<Result<std::string>()> cubin;
  u32 architecture = 0;  // of that device; 0 if it is not known
};

// The newest PTX that a device of this architecture can run. `image` is the wrapper that a program registers,
// a fatbin, or PTX that ends with a zero byte, which `origin` then names.
Result<DeviceCode> extract_ptx(const void* image, const std::string& origin, u32 architecture);

// All that `extract_ptx` reads of an image that its owner may free. Nothing for a wrapper, which lasts as
// long as the code beside it.
std::optional<std::string> copy_of_image(const void* image);

// The fatbins that lie one after another in a section of a file, and that have any entries.
Result<std::vector<std::string_view>> split_fatbins(std::string_view section);

// What the PTX in one of those was compiled for, as far as it can be read.
std::vector<CodeTarget> ptx_targets(std::string_view fatbin);

// The newest machine code in one of those that a device of this architecture, or else of any, can run. Empty
// if there is none.
Result<std::string> extract_cubin(std::string_view fatbin, std::optional<u32> architecture);

}  // namespace warpsan::module
