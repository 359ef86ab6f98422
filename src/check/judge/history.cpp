#include "check/judge/history.h"

#include <map>

#include "support/invariant.h"

namespace warpsan::check {
namespace {

using Agent = AccessKind::Agent;

// Whose accesses of one kind can stand for each other, the later for the earlier.
struct Author {
  enum class Kind : u8 { kThread, kLaunch, kStream };

  Kind kind = Kind::kThread;
  u32 id = 0;  // the start of the block or of the launch, or the stream's number
  u32 thread = 0;
  u64 completion = 0;  // the agent that counts the ends of its asynchronous operations

  auto operator<=>(const Author&) const = default;
};

// `is_superseded` says that an operation which follows it in its stream has an access of this kind.
Author author_of(const Party& party, bool is_superseded) {
  if (is_superseded) return {Author::Kind::kStream, party.owner->operation.stream};
  if (party.is_host_call() || party.block->is_sealed()) return {Author::Kind::kLaunch, party.owner->start};
  return {Author::Kind::kThread, party.block->start, party.stamp.thread,
          party.async_op != nullptr ? party.async_op->agent : 0};
}

}  // namespace

Party History::party_of(u32 index, const EpochView& view) const {
  const Record& record = records_[index];
  const AccessKind& kind = kind_of(index);
  if (kind.agent == Agent::kThread)
    return Party::thread(view.block_at(record.time), {record.time, record.thread}, *kind.access(),
                         kind.writes);
  const void* const agent = agents_[record.agent].get();
  if (kind.agent == Agent::kHostCall)
    return Party::host_call(*static_cast<const OperationRecord*>(agent), kind.writes);
  return Party::async(*static_cast<const AsyncOp*>(agent), record.thread % kWarpSize, kind.writes);
}

WordValue History::value_of(u32 index) const {
  return {records_[index].bits, static_cast<ByteMask>(records_[index].known & remembered_in(index))};
}

// `now` is what a load gets if it follows none of the writes to come.
void History::forget(ByteMask bytes, WordValue now) {
  for (const u32 byte : EachLane(bytes)) known_from_[byte] = size();
  initial_ = initial_.with(now, bytes);
}

void History::note_found(WordValue found) {
  const ByteMask changed = found.known & present_.known & ~found.bytes_equal_to(present_);
  if (changed != 0) forget(changed, found);
  present_ = present_.with(found, found.known);
}

History::Group& History::group_for(const AccessKind& kind) {
  const auto found = std::ranges::find(groups_, kind, &Group::kind);
  if (found != groups_.end()) return *found;
  invariant(groups_.size() <= 0xFFFF, "a record can name its group");
  return groups_.emplace_back(Group{kind});
}

void History::append(Record record, WordValue value) {
  const u32 index = size();
  Group& group = groups_[record.group];
  value = value.only(value.known & group.kind.bytes);
  record.bits = value.bits;
  record.known = value.known;
  record.previous = group.last;
  record.previous_value = group.last;
  if (group.last != kNone && value_of(group.last).only(value_of(group.last).known) == value)
    record.previous_value = records_[group.last].previous_value;
  records_.push_back(record);
  if (group.first == kNone) group.first = index;
  group.last = index;
  if (group.kind.writes) last_write_ = index;
  if (group.kind.is_store()) last_store_ = index;
}

void History::add(const WordAccess& access) {
  Group& group = group_for(access.kind);
  Record record{.time = access.stamp.time,
                .group = static_cast<u16>(&group - groups_.data()),
                .thread = static_cast<u16>(access.stamp.thread)};
  if (access.range != nullptr) {
    record.agent = agents_.size();
    agents_.push_back(access.range->async_op != nullptr ? std::shared_ptr<const void>(access.range->async_op)
                                                        : access.range->host_call);
  } else if (access.kind.synchronises() && !access.kind.writes && group.last != kNone) {
    // A spin loop repeats its poll.
    const Record& last = records_[group.last];
    if (last.time == record.time && last.thread == record.thread && group.last + 1 > last_write_ + 1) return;
  }
  if (access.kind.writes && access.kind.synchronises() && !access.is_quiet) forget(access.kind.bytes, {});
  if (access.kind.writes) present_ = present_.with(access.value, access.kind.bytes);
  ++accesses_;
  append(record, access.value);
}

void History::make_last_the_witness() {
  const u32 last = size() - 1;
  for (Group& group : groups_) {
    if ((group.kind.bytes & kind_of(last).bytes) != 0) group.witness = last;
  }
}

// Returns the records to keep. Of each author's, those are the first, the last few, and one for all between.
std::vector<u32> History::fold(u32 first_live, const EpochView& view, std::vector<WordValue>& values) const {
  constexpr u32 kLastKept = 3;
  // Which store a strong read saw matters, so reads on different sides of the latest stores stay apart.
  constexpr u32 kStoresToldApart = 4;
  struct Kept {
    u32 count = 0;
    u32 stand_in = kNone;
    u32 first = kNone;
  };
  std::map<std::tuple<u32, Author, u32>, Kept> by_author;
  std::map<std::pair<u32, u32>, const OperationRecord*> latest_by_stream;
  std::vector<u32> kept;
  u32 later_stores = 0;
  for (u32 index = size(); index-- > first_live;) {
    const u32 group = records_[index].group;
    // A launch that ran beside others can have left a dead record after a live one.
    if (is_dead(index, view) && !view.is_shared) {
      kept.push_back(index);
      continue;
    }
    const Party party = party_of(index, view);
    const auto latest =
        latest_by_stream.try_emplace({group, party.owner->operation.stream}, party.owner).first;
    const u32 era = kind_of(index).observes() ? std::min(later_stores, kStoresToldApart) : 0;
    const bool is_superseded = latest->second != party.owner && !latest->second->overlaps(*party.owner);
    Kept& same = by_author[{group, author_of(party, is_superseded), era}];
    later_stores += kind_of(index).is_store() ? 1 : 0;
    if (++same.count <= kLastKept) {
      kept.push_back(index);
      same.stand_in = index;
      continue;
    }
    if (same.first != kNone)
      values[same.stand_in].known = values[same.stand_in].bytes_equal_to(values[same.first]);
    same.first = index;
  }
  for (const auto& [author, same] : by_author) {
    if (same.first != kNone) kept.push_back(same.first);
  }
  std::ranges::sort(kept);
  return kept;
}

void History::compact(const EpochView& view) {
  std::vector<WordValue> values(size());
  for (u32 index = 0; index < size(); ++index) values[index] = value_of(index);
  u32 first_live = 0;
  for (; first_live < size() && is_dead(first_live, view); ++first_live) {
    if (kind_of(first_live).writes)
      initial_ = initial_.with(values[first_live], kind_of(first_live).bytes & remembered_in(first_live));
  }
  const std::vector<u32> kept = fold(first_live, view, values);

  const std::vector<Record> records = std::exchange(records_, {});
  const std::vector<std::shared_ptr<const void>> agents = std::exchange(agents_, {});
  for (Group& group : groups_) group = {.kind = group.kind, .rivals = group.rivals};
  for (u32& first : known_from_) first = std::ranges::lower_bound(kept, first) - kept.begin();
  last_write_ = last_store_ = kNone;
  for (const u32 index : kept) {
    Record record = records[index];
    if (groups_[record.group].kind.agent != Agent::kThread) {
      agents_.push_back(agents[record.agent]);
      record.agent = agents_.size() - 1;
    }
    append(record, values[index]);
  }
  compact_at_ = std::max(kFirstCompaction, 2 * size());
}

// A volatile load may be unordered with an atomic and yet have no race with it. So a parallel attempt does
// not show which of the two came first, and the load has no one value, however the launch has run.
// A load that is checked late may also have come before its own thread's latest writes.
bool History::may_pass(const WordAccess& load, u32 write, const EpochView& view) const {
  const bool is_late = load.kind.access() != nullptr && load.kind.access()->use.is_speculative;
  if (is_late && records_[write].time == load.stamp.time && records_[write].thread == load.stamp.thread)
    return true;
  if (!load.kind.is_strong() || !kind_of(write).synchronises() || view.is_shared) return false;
  const OperationRecord& launch = *view.block_at(load.stamp.time).owner;
  return records_[write].time >= launch.start && party_of(write, view).owner == &launch;
}

bool History::is_dead(u32 index, const EpochView& view) const {
  const Record& record = records_[index];
  if (kind_of(index).agent != Agent::kAsync) return record.time < view.dead_watermark;
  return view.is_dead(*static_cast<const AsyncOp*>(agents_[record.agent].get()));
}

}  // namespace warpsan::check
