// The words of local memory that an instruction touches, where its address is a constant.
#pragma once

#include "lower/ir.h"

namespace warpsan::lower {

// In ascending order; a word is an address divided by 4. It is empty for any other instruction.
inline std::vector<u32> known_local_words(const Graph& graph, const Instruction& instruction) {
  std::vector<u32> words;
  if (!instruction.is_memory() || graph.access(instruction).space != Space::kLocal) return words;
  const std::optional<u32> base = graph.literal_value(instruction.sources[kAddressLow]);
  for (u32 byte = 0; base && byte < graph.access(instruction).bytes(); byte += 4)
    words.push_back((*base + instruction.op.offset + byte) / 4);
  return words;
}

}  // namespace warpsan::lower
