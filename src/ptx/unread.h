// What it takes to read a kernel's body after the rest of its module.
#pragma once

#include "ptx/line_table.h"

namespace warpsan::ptx {

// What the kernels of one text have in common.
struct UnreadText {
  std::shared_ptr<LineTable::Declarations> declarations;
  std::vector<Names> renamings;  // that the rest of the text has had, in turn
  u32 lines_before = 0;          // once it has been linked
};

struct UnreadBody {
  std::shared_ptr<UnreadText> text;
  Tokens start;  // at `.entry`
};

}  // namespace warpsan::ptx
