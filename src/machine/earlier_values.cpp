#include "machine/earlier_values.h"

#include "machine/events.h"

namespace warpsan::machine {

void keep_earlier_values(const AccessEvent& event) {
  for (const u32 lane : EachLane(event.access->is_strong() ? event.where.lanes : 0)) {
    const u32 end = event.offset(lane) + event.access->bytes();
    for (u32 word = event.offset(lane) / 4; 4 * word < end; ++word)
      event.region->earlier_values->keep(event.region->data, word);
  }
}

}  // namespace warpsan::machine
