// The memory that the analyses follow as they do registers, as numbered words.
#pragma once

#include <unordered_map>
#include <vector>

#include "lower/ir.h"

namespace warpsan::lower {

class Variables {
 public:
  // Local memory at constant addresses. A proof may rely on these.
  static Variables certain(const Graph& graph);
  // Also what -G reaches through pointers and indices, and weak accesses to shared memory at constant
  // addresses. A pointer that is kept in local memory is taken to be the only one that is stored there.
  static Variables likely(const Graph& graph);

  bool is_local(const Instruction& instruction) const {
    const auto found = places_.find(&instruction);
    return found != places_.end() && found->second.is_local;
  }
  // All that an access may touch. It has none if its memory is not followed.
  const std::vector<u32>& words_of(const Instruction& instruction) const {
    static const std::vector<u32> none;
    const auto found = places_.find(&instruction);
    return found != places_.end() ? found->second.words : none;
  }

 private:
  class PointerTracker;

  struct Place {
    std::vector<u32> words;
    bool is_local = true;
  };

  void add(const Instruction& instruction, u32 address, u32 bytes, bool is_local);

  std::unordered_map<const Instruction*, Place> places_;
};

}  // namespace warpsan::lower
