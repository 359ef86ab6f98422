#include "check/hang/locks.h"

#include <algorithm>
#include <cstring>

#include "support/draws.h"

namespace warpsan::check {

size_t Locks::HashWord::operator()(const Word& word) const {
  return fold(word.object->address + word.offset, word.block);
}

void Locks::note_winners(const machine::AccessEvent& event) {
  // A table that is updated by compare-and-swap may have millions of such words.
  constexpr size_t kMostWords = 1 << 12;
  if (holds_.size() > kMostWords) holds_.clear();
  const machine::Region& region = *event.region;
  const size_t bytes = std::min<size_t>(event.access->bytes(), sizeof(Hold::value));
  for (const u32 lane : EachLane(event.where.lanes & ~event.failed)) {
    Hold hold{event.where.with_lanes(lane_bit(lane))};
    std::memcpy(&hold.value, region.data + event.offset(lane), bytes);
    holds_[{region.object, region.offset_in_object(event.offset(lane)),
            region.is_shared() ? event.where.block : 0}] = hold;
  }
}

const machine::Where* Locks::holder_for(const machine::Wait& spin) const {
  if (spin.object == nullptr) return nullptr;
  const bool is_shared = spin.object->kind == machine::Object::Kind::kShared;
  const auto found = holds_.find({spin.object, spin.offset, is_shared ? spin.where.block : 0});
  return found != holds_.end() && found->second.value == spin.value ? &found->second.where : nullptr;
}

}  // namespace warpsan::check
