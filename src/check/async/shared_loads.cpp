#include "check/async/shared_loads.h"

namespace warpsan::check {
namespace {

// Whatever keeps a copy from overtaking the later load then does so for the earlier.
bool stands_for(const SharedLoad& later, const SharedLoad& earlier) {
  const Where& where = later.made.where;
  return earlier.made.where.warp == where.warp && earlier.made.where.block_slot == where.block_slot &&
         (earlier.access == later.access || earlier.used);
}

}  // namespace

// With some lanes that touch it, and the address of the first. A granule may come more than once.
template <typename Visit>
void SharedLoads::for_each_granule(const machine::AccessEvent& event, const Visit& visit) {
  const auto base = static_cast<u32>(event.region->address);
  granules_.resize(std::max<size_t>(granules_.size(), divide_up(base + event.end, kGranuleBytes)));
  const auto index_of = [&](u32 lane) { return (base + event.offset(lane)) / kGranuleBytes; };
  const u32 count = divide_up(event.access->bytes(), kGranuleBytes);
  for (LaneMask rest = event.where.lanes; rest != 0;) {
    const u32 address = base + event.offset(first_lane(rest));
    const u32 first = address / kGranuleBytes;
    LaneMask lanes = 0;
    for (; rest != 0 && index_of(first_lane(rest)) == first; rest &= rest - 1)
      lanes |= lane_bit(first_lane(rest));
    for (u32 index = first; index < first + count; ++index) visit(granules_[index], lanes, address);
  }
}

void SharedLoads::add(const machine::AccessEvent& event, const std::shared_ptr<SharedLoad>& load) {
  for_each_granule(event, [&](Granule& granule, LaneMask lanes, u32 address) {
    std::vector<Reader>& readers = granule.readers;
    granule.is_read_back = true;
    for (Reader& reader : readers) reader.lanes &= stands_for(*load, *reader.load) ? ~lanes : kAllLanes;
    std::erase_if(readers, [](const Reader& reader) { return reader.lanes == 0; });
    if (readers.empty() || readers.back().load != load) readers.push_back({load, address});
    readers.back().lanes |= lanes;
  });
}

void SharedLoads::note_store(const machine::AccessEvent& event) {
  for_each_granule(
      event, [](Granule& granule, LaneMask /*lanes*/, u32 /*address*/) { granule.is_read_back = false; });
}

void UnusedLoads::add(u32 access_index, const std::shared_ptr<SharedLoad>& load) {
  std::vector<std::shared_ptr<SharedLoad>>& loads = loads_[key_for(access_index, load->made.where.warp)];
  if (loads.size() == loads.capacity() && loads.size() > lower::LoadUse::kOldest) {
    const auto latest = loads.end() - lower::LoadUse::kOldest;
    const auto is_overwritten = [](const std::shared_ptr<SharedLoad>& each) { return each.use_count() == 1; };
    loads.erase(std::remove_if(loads.begin(), latest, is_overwritten), latest);
    loads.reserve(2 * loads.size());
  }
  loads.push_back(load);
}

// A warp's load returns as a whole, and not before its earlier executions.
void UnusedLoads::use(const lower::LoadUse& use, const Moment& moment) {
  const auto found = loads_.find(key_for(use.load, moment.where.warp));
  if (found == loads_.end() || found->second.size() <= use.age) return;
  std::vector<std::shared_ptr<SharedLoad>>& loads = found->second;
  const auto younger = loads.end() - use.age;
  for (auto load = loads.begin(); load != younger; ++load) (*load)->used = moment;
  loads.erase(loads.begin(), younger);
}

}  // namespace warpsan::check
