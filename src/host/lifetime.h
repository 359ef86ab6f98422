// Notices when a piece of the host's ordinary memory ceases to exist.
//
// Heap blocks and mappings end in `free`, `realloc` or `munmap`, which the preloaded library passes on to
// `note_release`. A local variable ends when its function returns, which shows in the thread's stack.
//
// It errs towards "still there". It does not see an allocator that bypasses `free`, nor the end of a scope
// within a function, inlined functions included.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/range.h"
#include "source/host_stack.h"

namespace warpsan::host {

class Lifetime {
 public:
  struct End {
    bool is_return = false;     // of the function whose variable it was
    source::HostStack release;  // otherwise
  };

  // For memory that exists now. `before_release` may destroy the Lifetime.
  explicit Lifetime(Range memory, std::function<void()> before_release = {});
  ~Lifetime();
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  bool is_on_stack() const { return caller_.has_value(); }
  // Only the thread that made the Lifetime can tell that a function has returned.
  std::optional<End> end() const;

  // Ahead of the release of this memory.
  static void note_release(Range memory);
  // Whether any Lifetime exists. It is cheap, and takes no lock.
  static bool are_any();

 private:
  // A function's call of another, as the stack shows it.
  struct Call {
    u64 stack_pointer = 0;
    u64 return_address = 0;

    bool operator==(const Call&) const = default;
  };

  static std::vector<Call> calls_in_progress();

  Range memory_;
  std::function<void()> before_release_;
  std::optional<source::HostStack> release_;
  std::optional<Call> caller_;  // of the function whose frame has the memory
  Call outermost_;              // which identifies the stack
};

}  // namespace warpsan::host
