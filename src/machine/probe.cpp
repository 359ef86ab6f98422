#include "machine/probe.h"

#include <algorithm>
#include <cstring>

namespace warpsan::machine {
namespace {

// A loop that touches more than this is not proved stuck, and runs into the step limit instead.
constexpr size_t kMostWords = 1 << 16;
constexpr u32 kLongestSpan = 1 << 12;

u32 current(const u32* location) { return __atomic_load_n(location, __ATOMIC_RELAXED); }

}  // namespace

bool Watch::has_changed() const { return std::ranges::any_of(reads, &Word::has_changed); }

bool Watch::could_change(const std::function<bool(const u32*)>& matters) const {
  const bool has_new_inputs = std::ranges::any_of(inputs, &Word::has_changed);
  const auto would_rewrite = [&](const Word& word) {
    return matters(word.location) && (has_new_inputs || word.has_changed());
  };
  return std::ranges::any_of(writes, would_rewrite) || std::ranges::any_of(varied, matters);
}

Probe::Probe(const lower::Loop& loop, LaneMask lanes, const isa::Registers& registers)
    : loop_(&loop), lanes_(lanes) {
  take_copy(registers);
}

void Probe::take_copy(const isa::Registers& registers) {
  copy_.clear();
  for (const lower::Slot slot : loop_->slice) copy_.push_back(registers.read(slot));
  for (const lower::Slot slot : loop_->value_slots) copy_.push_back(registers.read(slot));
  words_.clear();
  passes_ = 0;
  overflowed_ = false;
  object_ = nullptr;
}

Probe::Word* Probe::find_or_add(const u32* location) {
  overflowed_ |= words_.size() == kMostWords;
  if (overflowed_) return nullptr;
  const u32 value = current(location);
  return &words_.try_emplace(location, Word{.first = value, .latest = value}).first->second;
}

void Probe::before_access(const lower::Access& access, const u32* location, const Region* region,
                          u32 offset) {
  const bool decides = std::ranges::binary_search(loop_->slice_reads, access.pc);
  const bool is_input = std::ranges::binary_search(loop_->value_reads, access.pc);
  const bool writes = access.kind != lower::Access::Kind::kLoad;
  if (!decides && !is_input && !writes) return;
  Word* const found = find_or_add(location);
  if (found == nullptr) return;

  const u32 value = current(location);
  Word& word = *found;
  word.is_disturbed |= word.latest != value;
  word.decides |= decides;
  word.is_input |= is_input;
  word.is_written |= writes;
  word.is_unsteady |= std::ranges::binary_search(loop_->unsteady_writes, access.pc);
  word.is_local = region == nullptr;
  if (region == nullptr || !decides) return;
  is_global_ |= !region->is_shared() && region->object->kind != Object::Kind::kParameters;
  is_host_visible_ |= region->object->is_host_visible();
  if (object_ == nullptr && access.pc == loop_->site) {
    object_ = region->object;
    offset_ = region->offset_in_object(offset);
    value_ = value >> 8 * (offset % 4) & low_bits(std::min(8 * u32{access.element_bytes}, 32U));
  }
}

void Probe::after_write(const u32* location) {
  const auto found = words_.find(location);
  if (found == words_.end()) return;
  Word& word = found->second;
  word.latest = current(location);
  word.is_transient |= word.latest != word.first;
}

void Probe::copied_from(const u32* location, const Region& region) {
  Word* const word = find_or_add(location);
  if (word == nullptr) return;
  word->is_disturbed |= word->latest != current(location);
  word->is_input = true;
  is_global_ |= !region.is_shared();
  is_host_visible_ |= region.object->is_host_visible();
}

void Probe::copied_to(const u32* location) {
  Word* const word = find_or_add(location);
  if (word == nullptr) return;
  word->is_written = word->is_unsteady = true;
  after_write(location);
}

void Probe::accumulated_in(const u32* location) {
  if (Word* const word = find_or_add(location)) word->accumulates = word->is_transient = true;
}

bool Probe::same(const std::vector<lower::Slot>& slots, size_t first, const isa::Registers& registers) const {
  for (size_t i = 0; i < slots.size(); ++i) {
    const Lanes& now = registers.read(slots[i]);
    const Lanes& then = copy_[first + i];
    if ((lanes_where([&](u32 lane) { return now[lane] != then[lane]; }) & lanes_) != 0) return false;
  }
  return true;
}

bool Probe::is_disturbed() const {
  return std::ranges::any_of(words_, [](const auto& entry) {
    const auto& [location, word] = entry;
    return word.decides && (word.is_disturbed || current(location) != word.latest);
  });
}

bool Probe::memory_is_unchanged() const {
  return !overflowed_ && std::ranges::all_of(words_, [](const auto& entry) {
    const auto& [location, word] = entry;
    return !word.decides || (!word.is_disturbed && !word.accumulates && current(location) == word.first);
  });
}

bool Probe::is_stuck(const isa::Registers& registers) {
  if (loop_->slice_is_timed || !same(loop_->slice, 0, registers) || !memory_is_unchanged()) return false;
  is_steady_ = !loop_->values_timed && same(loop_->value_slots, loop_->slice.size(), registers);
  bool feeds_itself = false;
  for (const auto& [location, word] : words_) {
    if (word.is_input && (word.is_disturbed || word.accumulates || current(location) != word.first))
      is_steady_ = false;
    feeds_itself |= word.is_unsteady && word.decides;
  }
  return is_steady_ || !feeds_itself;
}

bool Probe::repeats(const isa::Registers& registers) {
  if (is_stuck(registers)) {
    passes_ = 0;
    return true;
  }
  if (++passes_ >= span_) {
    span_ = is_disturbed() ? 1 : std::min(2 * span_, kLongestSpan);
    take_copy(registers);
  }
  return false;
}

Watch Probe::watch() const {
  Watch watch{.loop = loop_,
              .lanes = lanes_,
              .is_global = is_global_,
              .is_host_visible = is_host_visible_,
              .object = object_,
              .offset = offset_,
              .value = value_};
  const bool feeds_itself = std::ranges::any_of(
      words_, [](const auto& entry) { return entry.second.is_unsteady && entry.second.decides; });
  for (const auto& [location, word] : words_) {
    if (word.is_local) continue;
    if (word.decides || (word.is_input && feeds_itself)) watch.reads.push_back({location, word.first});
    if (word.is_input) watch.inputs.push_back({location, word.first});
    if (word.is_transient || (word.is_unsteady && !is_steady_)) {
      watch.varied.push_back(location);
    } else if (word.is_written) {
      watch.writes.push_back({location, word.latest});
    }
  }
  return watch;
}

}  // namespace warpsan::machine
