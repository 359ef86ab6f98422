// Prints each instruction that can be decoded, after its family and a tab, for tools/list_support.py.
#include <fmt/core.h>

#include "isa/atomic.h"
#include "isa/video.h"
#include "lower/translate/opcodes.h"

int main() {
  using namespace warpsan;
  for (const std::string& form : isa::computation_forms()) fmt::print("arithmetic\t{}\n", form);
  for (const std::string& form : isa::atomic_forms()) fmt::print("atomic\t{}\n", form);
  for (const std::string& opcode : isa::video_opcodes()) fmt::print("video\t{}\n", opcode);
  for (const auto [name, is_hint] : lower::other_opcodes())
    fmt::print("{}\t{}\n", is_hint ? "hint" : "other", name);
}
