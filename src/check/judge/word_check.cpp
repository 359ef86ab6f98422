#include "check/judge/word_check.h"

#include "order/handover.h"

namespace warpsan::check {
namespace {

constexpr u32 kNone = History::kNone;

lower::Scope distance_between(const Party& a, const Party& b) {
  return a.is_host_call() || b.is_host_call() ? lower::Scope::kGpu : a.block->scope_with(*b.block);
}

lower::Scope greatest_distance_in(const machine::Region& region) {
  if (region.is_private()) return lower::Scope::kCta;
  return region.is_shared() ? lower::Scope::kCluster : lower::Scope::kGpu;
}

// One that ran before the launch began would rather be the word's initialisation.
bool is_late_word_transfer(const Party& side, const Party& other) {
  const u64 bytes = side.owner->bytes_written;
  return side.is_host_call() && side.writes && bytes > 0 && bytes <= sizeof(u64) &&
         side.owner->start > other.owner->start;
}

// The writes that a reader follows, as far as it matters what they overwrite. Within an operation, a weak
// write and another of a different value are either ordered or an error, so the later counts as overwriting.
class Overwrites {
 public:
  void add(const OperationRecord& owner, const AccessKind& kind) {
    const Write write{&owner, kind.is_strong(), kind.bytes};
    if (std::ranges::find(writes_, write) == writes_.end()) writes_.push_back(write);
  }

  ByteMask bytes_left_of(const OperationRecord& owner, const AccessKind& kind) const {
    ByteMask left = kind.bytes;
    for (const Write& later : writes_) {
      const bool overwrites = later.owner == &owner ? !(later.is_strong && kind.is_strong())
                                                    : owner.operation.precedes(later.owner->operation);
      left &= overwrites ? ~later.bytes : kWholeWord;
    }
    return left;
  }

 private:
  struct Write {
    const OperationRecord* owner = nullptr;
    bool is_strong = false;
    ByteMask bytes = 0;

    bool operator==(const Write&) const = default;
  };

  std::vector<Write> writes_;
};

}  // namespace

bool WordCheck::follows(u32 index, bool are_both_strong) const {
  const bool may_outlive_its_time =
      history_.kind_of(index).agent == AccessKind::Agent::kAsync && scene_.region.is_shared();
  if (history_[index].time < std::max(viewpoint_.watermark, scene_.view.dead_watermark) &&
      !may_outlive_its_time)
    return true;
  const Party earlier = history_.party_of(index, scene_.view);
  return viewpoint_.follows(earlier, are_both_strong) ||
         (viewpoint_.follows_under(Tag::kLoadsOnly, earlier) && follows_copy_after(index));
}

// For its own words, the end of a copy orders the stores before it too.
bool WordCheck::follows_copy_after(u32 index) const {
  for (const History::Group& group : history_.groups()) {
    if (group.kind.agent != AccessKind::Agent::kAsync) continue;
    for (u32 copy = group.last; copy != kNone && copy > index; copy = history_[copy].previous) {
      if (viewpoint_.follows(history_.party_of(copy, scene_.view))) return true;
    }
  }
  return false;
}

// Adds the latest strong read that precedes the viewer and is not yet among the observers.
bool WordCheck::find_observer_after(u32 write) const {
  for (unsearched_ = std::min(unsearched_, history_.size()); unsearched_ > write + 1;) {
    if (!history_.kind_of(--unsearched_).observes() || !follows(unsearched_)) continue;
    observers_.push_back(unsearched_);
    return true;
  }
  return false;
}

// For its own word, a strong write precedes what follows a strong read of it, or of the atomics after it. A
// store also precedes all that its thread's later stores precede in this way.
u32 WordCheck::observer_of(u32 write, ByteMask bytes) const {
  const AccessKind& kind = history_.kind_of(write);
  if (!kind.writes || !kind.is_strong()) return kNone;
  const Party writer = history_.party_of(write, scene_.view);
  const auto hides_write = [&](u32 index) {
    return history_.kind_of(index).is_store() && (history_.kind_of(index).bytes & bytes) != 0;
  };
  for (size_t nth = 0; nth < observers_.size() || find_observer_after(write); ++nth) {
    const u32 index = observers_[nth];
    if (index < write) break;
    const AccessKind& read = history_.kind_of(index);
    const lower::Scope distance =
        is_dead(index) ? lower::Scope::kGpu : distance_between(writer, history_.party_of(index, scene_.view));
    if (index == write || (read.bytes & bytes) == 0 || !are_morally_strong(kind, read, distance)) continue;
    u32 source = history_.last_store() == kNone ? write : std::min(index, history_.last_store());
    while (source > write && !hides_write(source)) --source;
    if (source <= write) return index;
    if (is_dead(source)) continue;
    const Party storer = history_.party_of(source, scene_.view);
    if (kind.is_store() && storer.block == writer.block && storer.stamp.thread == writer.stamp.thread &&
        are_morally_strong(history_.kind_of(source), read, distance))
      return index;
  }
  return kNone;
}

bool WordCheck::sees(u32 write, ByteMask bytes, bool is_strong) const {
  const AccessKind& kind = history_.kind_of(write);
  if (follows(write, is_strong && kind.is_strong())) return true;
  // The host sees the work that it has waited for, and no more.
  return viewpoint_.awaited == nullptr && observer_of(write, kind.bytes & bytes) != kNone;
}

Race WordCheck::race_with(const Party& earlier, ByteMask bytes, Conflict conflict) const {
  return {.earlier = earlier,
          .later = party_,
          .conflict = conflict,
          .region = &scene_.region,
          .offset = 4 * word_ + std::countr_zero(bytes),
          .order = viewpoint_.order,
          .async = scene_.async};
}

// A range counts once for each instruction or host call that it meets, however many words they share. But a
// host call counts each word of a kernel's.
u64 WordCheck::count_against(const Party& earlier) {
  if (access_.range == nullptr || (party_.is_host_call() && earlier.access != nullptr)) return count_;
  const std::pair site(earlier.owner, earlier.is_host_call() ? lower::kNone : earlier.pc());
  if (std::ranges::find(scene_.counted, site) != scene_.counted.end()) return 0;
  scene_.counted.push_back(site);
  return count_;
}

void WordCheck::report(const Race& race, Verdicts::Cases cases) {
  history_.has_race = true;
  history_.has_error |= is_error(race.conflict);
  scene_.reporter.report(race, count_against(race.earlier), cases);
}

void WordCheck::look_for_rivals(ByteMask bytes) {
  struct Final {
    u32 index = 0;
    ByteMask bytes = 0;
    Party party;
  };
  std::vector<Final> finals;  // the latest of each kind, operation and value
  Overwrites overwrites;
  for (u32 index = history_.size(); index-- > 0;) {
    const AccessKind& kind = history_.kind_of(index);
    if (!kind.writes || (kind.bytes & bytes) == 0 || is_dead(index) || !sees(index, bytes, false)) continue;
    const Party party = history_.party_of(index, scene_.view);
    const ByteMask left = overwrites.bytes_left_of(*party.owner, kind) & bytes;
    overwrites.add(*party.owner, kind);
    if (left == 0) continue;
    const WordValue value =
        history_[index].time >= history_.exact_since ? history_.value_of(index) : WordValue();
    bool is_repeat = false;
    for (const Final& later : finals) {
      const History::Group& group = history_.groups()[history_[later.index].group];
      const WordValue later_value = history_.value_of(later.index);
      is_repeat |= later.party.owner == party.owner && group.kind == kind && later_value == value;
      const ByteMask common = left & later.bytes;
      if ((group.rivals & History::rival_bit(history_[index].group)) == 0 ||
          later.party.owner == party.owner || later_value.equals(value, common) ||
          conflict_between(kind, group.kind, lower::Scope::kGpu, {}) != Conflict::kOrdinary)
        continue;
      history_.has_error = true;
      scene_.reporter.report(
          {party, later.party, Conflict::kOrdinary, &scene_.region, 4 * word_ + std::countr_zero(common)}, 0);
    }
    if (!is_repeat && kind.is_store()) finals.push_back({index, left, party});
  }
}

// Reports the writes that precede a load, but that its cache may lack. One of the cached value does no harm.
void WordCheck::check_cache(Conflict conflict, const std::function<bool(u32)>& may_lack) {
  const ByteMask bytes = access_.kind.bytes;
  const WordValue cached = history_.value_for_load(
      access_, scene_.view, [&](u32 write) { return !may_lack(write) && sees(write, bytes, false); });
  for (const History::Group& group : history_.groups()) {
    const ByteMask common = group.kind.writes ? group.kind.bytes & bytes : 0;
    for (u32 index = common != 0 ? group.last : kNone; index != kNone; index = history_[index].previous) {
      const bool is_silent =
          history_.value_of(index).equals(cached, common) && viewpoint_.watermark >= history_.exact_since;
      if (!may_lack(index) || is_silent || !sees(index, bytes, false)) continue;
      report(race_with(history_.party_of(index, scene_.view), common, conflict));
      break;
    }
  }
}

void WordCheck::check_caches() {
  const lower::Access& load = *access_.kind.access();
  const OperationRecord& launch = *party_.owner;
  // The read-only cache is not kept coherent while a launch runs.
  if (load.is_read_only) {
    return check_cache(Conflict::kReadOnlyCache, [&](u32 write) {
      if (history_[write].time < (launch.is_dependent() ? launch.watermark : launch.start)) return false;
      if (launch.is_dependent() && is_dead(write)) return false;
      const OperationRecord& writer = *history_.party_of(write, scene_.view).owner;
      return &writer == &launch || launch.overlaps(writer);
    });
  }
  const order::L1Cache& cache = viewpoint_.order->l1_cache();
  const order::L1Cache::Line* const line = cache.line_for(load, scene_.region, 4 * word_);
  if (line == nullptr) return;
  check_cache(Conflict::kStaleLine, [&](u32 write) {
    if (history_.kind_of(write).access() == nullptr || is_dead(write) ||
        history_[write].time < launch.watermark)
      return false;
    const Party writer = history_.party_of(write, scene_.view);
    return distance_between(writer, party_) == lower::Scope::kGpu &&
           cache.may_lack(*line, *writer.block, writer.stamp) &&
           (writer.owner == &launch || !Viewpoint::host_call(launch).follows(*writer.owner));
  });
}

// The present launch may have more to show: see RaceReporter.
WordFacts WordCheck::facts_for(const Party& earlier) const {
  WordFacts facts = scene_.reporter.facts_of(*party_.owner, scene_.region, word_);
  const auto is_probe = [](const Party& side) {
    return side.access != nullptr && side.access->use.guess == lower::Guess::kProbe;
  };
  if (is_probe(earlier) || is_probe(party_)) facts.has_changed_twice = has_changed_twice(*earlier.owner);
  if (earlier.owner == party_.owner || earlier.access == nullptr || !earlier.access->is_strong())
    return facts;

  std::map<const BlockRecord*, u32> testers;
  for (const History::Group& group : history_.groups()) {
    const lower::Access* const read = group.kind.access();
    if (read == nullptr || (!read->use.is_poll && !read->use.steers)) continue;
    for (u32 index = group.last; index != kNone && history_[index].time >= earlier.owner->start;
         index = history_[index].previous) {
      const Party reader = history_.party_of(index, scene_.view);
      if (reader.owner != earlier.owner) continue;
      facts.is_polled |= read->use.is_poll;
      facts.has_several_testers |=
          read->use.steers &&
          testers.try_emplace(reader.block, reader.stamp.thread).first->second != reader.stamp.thread;
      if (!read->use.steers || facts.has_several_testers) break;
    }
  }
  return facts;
}

// By atomics, since either launch began.
bool WordCheck::has_changed_twice(const OperationRecord& other) const {
  const Time since = std::max(std::min(other.start, party_.owner->start), scene_.view.dead_watermark);
  std::array<u32, 4> changes{};  // by byte
  const auto count = [&](const AccessKind& kind) {
    for (const u32 byte : EachLane(kind.is_atomic() && kind.writes ? kind.bytes : 0)) ++changes[byte];
  };
  count(access_.kind);
  for (const History::Group& group : history_.groups()) {
    for (u32 index = group.last, nth = 0; nth < 2 && index != kNone && history_[index].time >= since; ++nth) {
      count(group.kind);
      index = history_[index].previous;
    }
  }
  return std::ranges::max(changes) > 1;
}

u32 WordCheck::judge_pair(u32 index) {
  const History::Record& record = history_[index];
  const AccessKind& kind = history_.kind_of(index);
  const Party earlier = history_.party_of(index, scene_.view);
  const UnorderedPair pair{
      .earlier = {kind, history_.value_of(index)},
      .later = {access_.kind, access_.value},
      .distance = distance_between(earlier, party_),
      .has_whole_history = viewpoint_.watermark >= history_.exact_since,
      .is_between_operations = earlier.owner != party_.owner,
      .is_handed_over = party_.is_store() && earlier.access != nullptr && earlier.access->use.is_consumed &&
                        order::has_taken_over(*viewpoint_.order, *earlier.block, earlier.stamp),
      .has_late_word_transfer =
          is_late_word_transfer(earlier, party_) || is_late_word_transfer(party_, earlier)};
  const WordFacts facts = facts_for(earlier);
  const Verdicts verdicts(pair, facts);
  verdicts.for_each([&](Conflict conflict, Verdicts::Cases cases) {
    report(race_with(earlier, kind.bytes & access_.kind.bytes, conflict), cases);
  });
  if (verdicts.may_be(Conflict::kOverwritten)) rivals_ |= History::rival_bit(record.group);

  // A group is one instruction, so it has nothing more to show unless an earlier record could be worse.
  if (verdicts.is_always(Conflict::kNone) || verdicts.may_be(Conflict::kHandedOver) ||
      verdicts.may_be(Conflict::kStoppedByCopy))
    return record.previous;
  if (!verdicts.may_be(Conflict::kNarrowScope) &&
      conflict_between(kind, access_.kind, greatest_distance_in(scene_.region), facts) ==
          Conflict::kNarrowScope)
    return record.previous;
  if (verdicts.may_be(Conflict::kOverwritten))
    return record.time < party_.owner->start ? kNone : record.previous;
  const bool rests_on_value =
      verdicts.may_be(Conflict::kSameValue) || (verdicts.may_be(Conflict::kStopFlag) && kind.is_store());
  return rests_on_value || earlier.is_host_call() ? record.previous_value : kNone;
}

bool WordCheck::check_group(History::Group& group) {
  const ByteMask common = group.kind.bytes & access_.kind.bytes;
  WordFacts facts = WordFacts::worst(scene_.region.is_shared());
  if (group.kind.is_strong() && access_.kind.is_strong())
    facts.is_polled = scene_.reporter.facts_of(*party_.owner, scene_.region, word_).is_polled;
  const Conflict worst =
      conflict_between(group.kind, access_.kind, greatest_distance_in(scene_.region), facts);
  if (common == 0 || worst == Conflict::kNone) return false;

  const BlockOrder* const order = viewpoint_.order;
  const u32 after_witness = group.witness != kNone && follows(group.witness) ? group.witness + 1 : 0;
  const bool is_known =
      order != nullptr && group.known_by == order->record().start && group.known_from <= after_witness;
  const u32 first = std::max(after_witness, is_known ? group.known_until + 1 : 0);
  // Whether the records that have been looked at precede the access, and all the threads of its block.
  bool precede_access = true;
  bool precede_block = order != nullptr && group.kind.access() != nullptr && group.last > first + kWarpSize;

  for (u32 index = group.last; index != kNone && index >= first;) {
    if (precede_block && history_[index].time >= std::max(viewpoint_.watermark, scene_.view.dead_watermark)) {
      const Party earlier = history_.party_of(index, scene_.view);
      precede_block = order->precedes_all(*earlier.block, earlier.stamp, !earlier.writes);
    }
    if (precede_block || follows(index)) {
      index = history_[index].previous;
    } else if (const u32 observer = observer_of(index, common); observer != kNone) {
      precede_access &= common == group.kind.bytes;
      index = has_observed_all(observer, group) ? kNone : history_[index].previous;
    } else {
      precede_access = false;
      const bool ran_before = group.kind.is_strong() && access_.kind.is_strong() && follows(index, true);
      index = ran_before ? history_[index].previous : judge_pair(index);
    }
  }
  if (precede_block) {
    group.known_by = order->record().start;
    group.known_from = after_witness;
    group.known_until = group.last;
  }
  return precede_access;
}

// An observer of one atomic has observed those before it too, unless a store lies between.
bool WordCheck::has_observed_all(u32 observer, const History::Group& group) const {
  const auto is_wide = [](const AccessKind& kind) { return kind.access()->scope == lower::Scope::kGpu; };
  return is_wide(group.kind) && is_wide(history_.kind_of(observer)) &&
         (history_.last_store() == kNone || history_.last_store() < group.first);
}

void WordCheck::run(const WordAccess& access, const Party& party, u64 count) {
  access_ = access;
  party_ = party;
  count_ = count;
  history_.compact_if_long(scene_.view);
  const AccessKind& kind = access_.kind;
  if (history_.has_rivals && !kind.is_store() && scene_.reporter.awaits_excuse()) look_for_rivals(kind.bytes);
  if (kind.is_load()) {
    access_.value = history_.value_for_load(
        access_, scene_.view, [&](u32 write) { return sees(write, kind.bytes, kind.is_strong()); });
    history_.has_stale_load |=
        !kind.synchronises() && !access_.value.equals(access.value, access.value.known & kind.bytes);
  }
  if (kind.access() != nullptr && kind.is_load()) check_caches();

  const u32 index = history_.size();
  for (History::Group& group : history_.groups()) {
    if (group.last != kNone && check_group(group) && kind.writes) group.witness = index;
  }
  history_.add(access_);
  if (rivals_ == 0) return;
  history_.group_for(kind).rivals |= rivals_;
  history_.has_rivals = scene_.has_rivals = true;
}

}  // namespace warpsan::check
