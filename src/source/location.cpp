#include "source/location.h"

#include <algorithm>
#include <array>

namespace warpsan::source {

const Frame* user_frame(const Stack& stack) {
  const auto found = std::ranges::find_if(stack, &Frame::is_users);
  return found == stack.end() ? nullptr : &*found;
}

const Frame* blamed_frame(const SourceLocation& site) {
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

}  // namespace warpsan::source
