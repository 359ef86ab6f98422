#include "order/launch_info.h"

#include <cstring>

namespace warpsan::order {

u32 LaunchInfo::argument_for(const machine::Object& object) const {
  for (u32 index = 0; index < program->parameters.size(); ++index) {
    const auto [offset, size] = program->parameters[index];
    for (u32 at = align_up(offset, 8U); at + 8 <= offset + size; at += 8) {
      u64 value = 0;
      std::memcpy(&value, &parameters[at], 8);
      if (value - object.address < object.size) return index + 1;
    }
  }
  return 0;
}

}  // namespace warpsan::order
