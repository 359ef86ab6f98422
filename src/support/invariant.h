// Checks of warpsan's own invariants. They are on in every build, so keep them off per-lane hot paths.
#pragma once

namespace warpsan {

// Throws std::logic_error, which the run reports as a bug in warpsan.
[[noreturn]] void break_invariant(const char* claim, const char* file, int line);

// `claim` says in words what has to hold.
inline void invariant(bool holds, const char* claim, const char* file = __builtin_FILE(),
                      int line = __builtin_LINE()) {
  if (!holds) [[unlikely]]
    break_invariant(claim, file, line);
}

}  // namespace warpsan
