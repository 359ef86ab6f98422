#include "diag/diagnostic.h"

#include <algorithm>
#include <array>

namespace warpsan::diag {

const Frame* user_frame(const Stack& stack) {
  const auto found =
      std::ranges::find_if(stack, [](const Frame& frame) { return frame.has_line() && !frame.library; });
  return found == stack.end() ? nullptr : &*found;
}

const Frame* blamed_frame(const Site& site) {
  const std::array stacks{&site.stack, &site.host_stack};
  for (const Stack* stack : stacks) {
    if (const Frame* frame = user_frame(*stack)) return frame;
  }
  for (const Stack* stack : stacks) {
    const auto found = std::ranges::find_if(*stack, &Frame::has_line);
    if (found != stack->end()) return &*found;
  }
  return nullptr;
}

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::kDataRace:
      return "data-race";
    case Kind::kDeadlock:
      return "deadlock";
    case Kind::kBarrierDivergence:
      return "barrier-divergence";
    case Kind::kBarrierMisuse:
      return "barrier-misuse";
    case Kind::kWarpMask:
      return "warp-mask";
    case Kind::kInvalidAccess:
      return "invalid-access";
    case Kind::kUninitializedRead:
      return "uninitialized-read";
  }
  return "unknown";
}

std::string_view name_of(Severity severity) { return severity == Severity::kNote ? "note" : "error"; }

std::string_view name_of(Gap::Cause cause) {
  switch (cause) {
    case Gap::Cause::kInvalidInput:
      return "invalid-input";
    case Gap::Cause::kUnsupported:
      return "unsupported";
    case Gap::Cause::kLimit:
      return "limit";
    case Gap::Cause::kProgramFailed:
      return "program-failed";
    case Gap::Cause::kInternalError:
      return "internal-error";
  }
  return "unknown";
}

}  // namespace warpsan::diag
