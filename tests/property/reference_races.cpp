#include "reference_races.h"

#include <algorithm>

namespace warpsan::testing {
namespace {

using Kind = lower::Access::Kind;

bool is_strong(const Touch& touch) { return touch.is_threads && touch.access.is_strong(); }
bool is_volatile(const Touch& touch) { return touch.is_threads && touch.access.is_volatile; }
bool is_store(const Touch& touch) { return touch.access.kind == Kind::kStore; }
bool is_load(const Touch& touch) { return touch.access.kind == Kind::kLoad; }
bool is_atomic(const Touch& touch) { return touch.access.kind == Kind::kAtomic; }

bool synchronises(const Touch& touch) {
  if (is_volatile(touch)) return touch.access.use.is_poll && !touch.access.use.steers;
  return is_strong(touch) || is_atomic(touch);
}

bool are_equal(const Touch::Value& a, const Touch::Value& b, u8 bytes) {
  for (const u32 byte : EachLane(bytes)) {
    if (!a[byte] || a[byte] != b[byte]) return false;
  }
  return true;
}

bool have_same_value(const Touch& a, const Touch& b) {
  const auto has_value = [](const Touch& touch) { return is_store(touch) || !synchronises(touch); };
  return has_value(a) && has_value(b) && are_equal(a.value, b.value, a.bytes & b.bytes);
}

bool leaves_alone(const Touch& cas, const Touch& other) {
  return cas.is_threads && cas.access.atomic.is_cas && cas.access.element_bytes == 4 && other.is_threads &&
         other.access.element_bytes < 4 && (cas.changed_bytes & other.bytes) == 0;
}

bool only_waits(const Touch& touch) {
  if (!touch.is_threads || !touch.access.use.is_poll) return false;
  if (touch.access.atomic.is_cas) return touch.changed_bytes == 0;
  return !touch.access.atomic.is_exchange;
}

LinePair lines_of(const Touch& a, const Touch& b) { return std::minmax(a.line, b.line); }

}  // namespace

u32 ReferenceRaces::begin(const std::set<u32>& past) {
  pasts_.push_back(past);
  return pasts_.size() - 1;
}

void ReferenceRaces::end() {
  for (const VolatileRace& race : std::exchange(volatile_races_, {})) {
    Verdicts& verdicts = words_[race.location].verdicts;
    const bool is_polled = polls_.contains({pasts_.size() - 1, race.location.address});
    record(verdicts, is_polled ? race.if_polled : race.otherwise, race.lines);
  }
}

void ReferenceRaces::add(Location first, std::span<const std::optional<u8>> values, const Touch& touch) {
  const u64 end = first.address + values.size();
  for (u64 word = first.address & ~u64{3}; word < end; word += 4) {
    Touch part = touch;
    part.operation = pasts_.size() - 1;
    for (u64 at = std::max(word, first.address); at < std::min(word + 4, end); ++at) {
      part.bytes |= 1 << at % 4;
      part.value[at % 4] = values[at - first.address];
    }
    add({first.shared_by, word}, part);
  }
}

void ReferenceRaces::refresh_atomics(Location first, std::span<const std::optional<u8>> values) {
  for (u64 at = first.address; at < first.address + values.size(); ++at) {
    std::vector<Touch>* touches = nullptr;
    if (const auto word = words_.find({first.shared_by, at & ~u64{3}}); word != words_.end())
      touches = &word->second.touches;
    for (size_t index = touches != nullptr ? touches->size() : 0; index-- > 0;) {
      Touch& write = (*touches)[index];
      if (!write.writes || !has_lane(write.bytes, at % 4)) continue;
      if (is_atomic(write) && write.is_threads) write.value[at % 4] = values[at - first.address];
      break;
    }
  }
}

void ReferenceRaces::add(Location location, Touch fresh) {
  const bool is_global = location.shared_by == 0;
  Word& word =
      words_.try_emplace(location, Word{is_global ? Touch::Value{0, 0, 0, 0} : Touch::Value{}}).first->second;
  if (!is_store(fresh))
    look_for_rivals(word, fresh.bytes, [&](size_t index) { return is_before(word, index, fresh); });
  if (is_load(fresh)) fresh.value = value_for(word, fresh, is_global, [](const Touch&) { return false; });
  if (fresh.is_threads && fresh.access.is_read_only) {
    check_cache(word, fresh, [&](const Touch& write) { return write.operation == fresh.operation; });
  } else if (fresh.is_threads && is_global && is_load(fresh) && !is_strong(fresh)) {
    check_cache(word, fresh, [&](const Touch& write) {
      return write.is_threads && !pasts_.back().contains(write.operation) &&
             order_->may_be_missing_from_l1(write.moment, fresh.moment.agent, location.address);
    });
  }
  compare(location, word, fresh);

  if (fresh.is_threads && fresh.access.use.is_poll) polls_.emplace(fresh.operation, location.address);
  for (const u32 byte : EachLane(fresh.writes && synchronises(fresh) && !fresh.is_quiet ? fresh.bytes : 0)) {
    word.initial[byte].reset();
    for (Touch& old : word.touches) old.value[byte].reset();
  }
  word.touches.push_back(fresh);
}

// The end of a copy orders the reads before it, and the writes to the words that it touches.
bool ReferenceRaces::precedes(const Word& word, const Touch& old, const Touch& fresh) const {
  const Agent agent = fresh.moment.agent;
  if (order_->precedes(old.moment, old.is_threads && !old.writes, agent)) return true;
  const auto is_host_call = [](const Touch& touch) { return touch.line == 0; };
  if (is_host_call(old) || !order_->is_behind_copy(old.moment, agent)) return false;
  return !old.writes || std::any_of(&old + 1, &word.touches.back() + 1, [&](const Touch& later) {
    return !later.is_threads && !is_host_call(later) &&
           (order_->precedes(later.moment, false, agent) ||
            (!later.writes && order_->is_behind_copy(later.moment, agent)));
  });
}

bool ReferenceRaces::are_morally_strong(const Touch& a, const Touch& b) const {
  return is_strong(a) && is_strong(b) && a.access.element_bytes == b.access.element_bytes &&
         std::min(a.access.scope, b.access.scope) >= order_->distance(a.moment.agent, b.moment.agent);
}

bool ReferenceRaces::is_observed(const Word& word, size_t write, const Touch& fresh) const {
  const Touch& written = word.touches[write];
  if (!written.writes || !is_strong(written)) return false;
  const Touch* source = &written;
  for (const Touch& later : std::span(word.touches).subspan(write + 1)) {
    if ((later.bytes & written.bytes & fresh.bytes) == 0) continue;
    if (is_store(later)) {
      if (!is_store(written)) return false;
      source = &later;
    } else if (source->moment.agent == written.moment.agent && later.access.observes() &&
               are_morally_strong(written, later) && are_morally_strong(*source, later) &&
               precedes(word, later, fresh)) {
      return true;
    }
  }
  return false;
}

bool ReferenceRaces::is_before(const Word& word, size_t index, const Touch& fresh) const {
  const Touch& old = word.touches[index];
  return precedes(word, old, fresh) || is_observed(word, index, fresh) ||
         (is_strong(old) && is_strong(fresh) && order_->ran_before(old.moment, fresh.moment.agent));
}

Touch::Value ReferenceRaces::value_for(const Word& word, const Touch& load, bool is_global,
                                       const Missing& is_missing) const {
  Touch::Value value = word.initial;
  for (size_t index = 0; index < word.touches.size(); ++index) {
    const Touch& old = word.touches[index];
    const bool is_own = old.operation == load.operation;
    if (!old.writes || (old.bytes & load.bytes) == 0 || is_missing(old) || !is_before(word, index, load))
      continue;
    const bool may_pass = is_strong(load) && synchronises(old) && is_global && is_own;
    for (const u32 byte : EachLane(old.bytes)) value[byte] = may_pass ? std::nullopt : old.value[byte];
  }
  return value;
}

void ReferenceRaces::check_cache(Word& word, const Touch& load, const Missing& is_missing) {
  const Touch::Value cached = value_for(word, load, true, is_missing);
  for (size_t index = 0; index < word.touches.size(); ++index) {
    const Touch& old = word.touches[index];
    if (old.writes && is_missing(old) && !are_equal(old.value, cached, old.bytes & load.bytes) &&
        is_before(word, index, load))
      word.verdicts.errors.insert(lines_of(old, load));
  }
}

void ReferenceRaces::record(Verdicts& verdicts, Verdict verdict, LinePair lines) {
  if (verdict != Verdict::kNone)
    (verdict == Verdict::kError ? verdicts.errors : verdicts.notes).insert(lines);
}

// The generator makes no load that steers, guesses or reads a stop flag.
ReferenceRaces::Verdict ReferenceRaces::judge_volatile(const Touch& old, const Touch& fresh, bool is_shared,
                                                       bool is_polled) {
  const Verdict unless_same = have_same_value(old, fresh) ? Verdict::kNote : Verdict::kError;
  const bool are_volatile = is_volatile(old) && is_volatile(fresh);
  const Touch& read = old.writes ? fresh : old;
  if (read.writes) {
    const bool counts = are_volatile || (is_shared && (is_volatile(old) || is_volatile(fresh)));
    return counts && !is_polled ? unless_same : Verdict::kNone;
  }
  if (!is_volatile(read) || read.access.use.is_poll || read.access.use.is_discarded) return Verdict::kNone;
  if (are_volatile) return is_polled ? Verdict::kNone : unless_same;
  return is_shared ? unless_same : Verdict::kNote;
}

// For two unordered accesses, of which one writes.
ReferenceRaces::Verdict ReferenceRaces::judge(const Touch& old, const Touch& fresh, bool is_shared,
                                              bool is_polled) const {
  const Verdict unless_same = have_same_value(old, fresh) ? Verdict::kNote : Verdict::kError;
  if (is_strong(old) && is_strong(fresh)) {
    if (std::min(old.access.scope, fresh.access.scope) <
        order_->distance(old.moment.agent, fresh.moment.agent))
      return unless_same;
    if (leaves_alone(old, fresh) || leaves_alone(fresh, old)) return Verdict::kNote;
    const Verdict verdict = judge_volatile(old, fresh, is_shared, is_polled);
    return verdict != Verdict::kNone || are_morally_strong(old, fresh) ? verdict : Verdict::kNote;
  }
  if (is_atomic(old) && is_atomic(fresh)) return Verdict::kNone;
  if (leaves_alone(old, fresh) || leaves_alone(fresh, old)) return Verdict::kNote;
  // Operations run one after another here, so a transfer that follows a launch's start is the later side.
  if (fresh.sets_one_word && only_waits(old)) return Verdict::kNote;
  const bool may_be_overwritten = is_store(old) && is_store(fresh) && old.operation != fresh.operation;
  return unless_same == Verdict::kError && may_be_overwritten ? Verdict::kRivals : unless_same;
}

void ReferenceRaces::compare(Location location, Word& word, const Touch& fresh) {
  for (size_t index = 0; index < word.touches.size(); ++index) {
    const Touch& old = word.touches[index];
    if ((old.bytes & fresh.bytes) == 0 || (!old.writes && !fresh.writes)) continue;
    if (is_before(word, index, fresh)) {
      ordered_conflicts_ += old.moment.agent != fresh.moment.agent ? 1 : 0;
      continue;
    }
    const bool is_shared = location.shared_by != 0;
    const bool was_polled = polls_.contains({old.operation, location.address});
    const Verdict verdict = judge(old, fresh, is_shared, was_polled);
    const Verdict if_polled = judge(old, fresh, is_shared, true);
    if (verdict == if_polled) {
      record(word.verdicts, verdict, lines_of(old, fresh));
    } else {
      volatile_races_.push_back({location, lines_of(old, fresh), if_polled, verdict});
    }
    if (verdict != Verdict::kRivals) continue;
    word.rivals.insert({{old.line, old.bytes}, {fresh.line, fresh.bytes}});
    last_rival_ = fresh.operation;
  }
}

void ReferenceRaces::look_for_rivals(Word& word, u8 bytes, const std::function<bool(size_t)>& is_seen) {
  const auto bytes_left_of = [&](size_t index) {
    const Touch& store = word.touches[index];
    u8 left = is_seen(index) ? store.bytes : 0;
    for (size_t next = index + 1; next < word.touches.size(); ++next) {
      const Touch& later = word.touches[next];
      const bool follows = later.operation == store.operation
                               ? !is_strong(store) || !is_strong(later)
                               : pasts_[later.operation].contains(store.operation);
      if (later.writes && (later.bytes & left & bytes) != 0 && follows && is_seen(next)) left &= ~later.bytes;
    }
    return left;
  };
  std::vector<std::pair<const Touch*, u8>> finals;
  for (size_t index = 0; index < word.touches.size() && !word.rivals.empty(); ++index) {
    const Touch& later = word.touches[index];
    const u8 left = is_store(later) && (later.bytes & bytes) != 0 ? bytes_left_of(index) & bytes : 0;
    if (left == 0) continue;
    for (const auto& [earlier, earlier_left] : finals) {
      const bool are_rivals =
          word.rivals.contains({{earlier->line, earlier->bytes}, {later.line, later.bytes}});
      if (are_rivals && earlier->operation != later.operation &&
          !are_equal(earlier->value, later.value, left & earlier_left))
        word.verdicts.errors.insert(lines_of(*earlier, later));
    }
    finals.emplace_back(&later, left);
  }
}

Verdicts ReferenceRaces::verdicts() const {
  Verdicts all;
  for (const auto& [location, word] : words_) {
    all.errors.insert(word.verdicts.errors.begin(), word.verdicts.errors.end());
    all.notes.insert(word.verdicts.notes.begin(), word.verdicts.notes.end());
  }
  return all;
}

std::set<std::set<LinePair>> ReferenceRaces::harmful_words() const {
  std::set<std::set<LinePair>> harmful;
  for (const auto& [location, word] : words_) {
    std::set<LinePair> lines = word.verdicts.notes;
    lines.insert(word.verdicts.errors.begin(), word.verdicts.errors.end());
    if (!word.verdicts.errors.empty()) harmful.insert(lines);
  }
  return harmful;
}

void ReferenceRaces::host_waits_for(const std::set<u32>& operations) {
  for (auto& entry : words_) {
    Word& word = entry.second;
    const auto is_seen = [&](size_t index) { return operations.contains(word.touches[index].operation); };
    look_for_rivals(word, 0xF, is_seen);
  }
  // Once the host has waited for all the rivals, whatever it finds is all that a later read could.
  for (u32 operation = 0; operation <= last_rival_; ++operation) {
    if (!operations.contains(operation)) return;
  }
  for (auto& entry : words_) entry.second.rivals.clear();
}

}  // namespace warpsan::testing
