// PTX ISA, "Video Instructions". Their operands have selectors, so they are not in the table of forms.
#pragma once

#include "isa/computation.h"

namespace warpsan::isa {

struct VideoOperand {
  std::string_view selector;  // "b0", "h32"
  bool is_negated = false;
};

struct Video {
  Computation computation;  // its sources are a, b, c and then `form`
  u64 form = 0;
};

std::vector<std::string> video_opcodes();
bool is_video(std::string_view opcode);

// The operands are d, a, b and perhaps c.
Result<Video> decode_video(const Spelling& spelling, std::span<const VideoOperand> operands);

}  // namespace warpsan::isa
