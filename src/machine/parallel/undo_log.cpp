#include "machine/parallel/undo_log.h"

#include <cstring>

namespace warpsan::machine {

struct WriteTracker::UndoLog::Page {
  const Page* earlier;
  RegionState* state;
  u32 offset;
  u32 size;
  Region::Definedness* definedness;  // null if the whole region is defined
  std::array<u8, kPageBytes> bytes;
};

WriteTracker::RegionState::RegionState(Region& whole)
    : region(whole), pages_(zeroed_array<std::atomic<Saved>>(whole.size / kPageBytes + 2)) {
  if (whole.object->is_host_visible()) written_.emplace(whole.size / 4 + 1);
  whole.set_contended(true);
}

WriteTracker::~WriteTracker() {
  for (const auto& entry : states_by_region_) entry.first->set_contended(false);
}

WriteTracker::RegionState& WriteTracker::state_for(Region& region) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = states_by_region_.try_emplace(&region, region);
  if (is_new && follows_writers_) entry->second.writers = zeroed_array<u32>(region.size / 4 + 1);
  return entry->second;
}

void WriteTracker::UndoLog::save_by_lane(RegionState& state, const AccessEvent& event) {
  if (state.region.host_can_reach()) keep_earlier_values(event);
  for (const u32 lane : EachLane(event.where.lanes)) {
    const u32 begin = event.offset(lane);
    const u32 end = begin + event.access->bytes();
    // A piece of a bulk copy is not aligned to its size, and so may lie in two pages.
    for (const u32 page : {begin / kPageBytes, (end - 1) / kPageBytes}) {
      if (!is_saved(state, page)) save_page(state, page);
    }
    if (state.written_) state.written_->insert_atomically(begin / 4, divide_up(end, 4U));
  }
}

void WriteTracker::UndoLog::save_page(RegionState& state, u32 index) {
  Page* const page = arena_.take<Page>();
  const Region& region = state.region;
  page->definedness = region.is_all_defined() ? nullptr : arena_.take<Region::Definedness>();
  auto unsaved = RegionState::Saved::kNo;
  if (!state.pages_.get()[index].compare_exchange_strong(unsaved, RegionState::Saved::kInProgress)) {
    for (u32 passes = 0; !is_saved(state, index);) relax(passes);
    return;
  }
  page->earlier = std::exchange(latest_, page);
  page->state = &state;
  page->offset = index * kPageBytes;
  page->size = std::min(kPageBytes, align_up(region.size, 4U) - page->offset);
  if (page->definedness != nullptr) {
    region.save_definedness(page->offset, *page->definedness);
    // A fresh page that is read first faults twice, and the second fault stops every thread.
    if (page->definedness->complete[0] == 0)
      __atomic_fetch_or(region.data + page->offset, 0, __ATOMIC_RELAXED);
  }
  std::memcpy(page->bytes.data(), region.data + page->offset, page->size);
  state.pages_.get()[index].store(RegionState::Saved::kYes, std::memory_order_release);
  if (page->definedness != nullptr) incomplete_.push_back(page);
}

void WriteTracker::UndoLog::keep_changes() {
  for (auto page = incomplete_.begin(); page != incomplete_.end();) {
    Region& region = (*page)->state->region;
    u32 words = 0;
    for (; page != incomplete_.end() && &(*page)->state->region == &region; ++page)
      words += region.words_defined_since((*page)->offset, *(*page)->definedness);
    region.count_as_defined(words);
  }
}

void WriteTracker::UndoLog::restore() {
  for (const Page* page = latest_; page != nullptr; page = page->earlier) {
    const RegionState& state = *page->state;
    Region& region = state.region;
    if (page->definedness != nullptr) region.restore_definedness(page->offset, *page->definedness);
    if (!state.written_) std::memcpy(region.data + page->offset, page->bytes.data(), page->size);
    for (u32 done = 0; state.written_ && done < page->size; done += 4) {
      const u32 offset = page->offset + done;
      if (state.written_->contains(offset / 4))
        std::memcpy(region.data + offset, &page->bytes[done], std::min(4U, region.size - offset));
    }
  }
}

}  // namespace warpsan::machine
