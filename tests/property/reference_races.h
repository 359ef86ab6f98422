// A slow, obvious race checker. It keeps every access to every word with its value, compares each new one
// with them all, and judges each pair as the rulebook says. It shares no code with the checker that it is
// compared with.
#pragma once

#include <optional>
#include <span>

#include "reference_order.h"
#include "rig.h"

namespace warpsan::testing {

// One agent's access to one word.
struct Touch {
  // By byte. Nothing if it is undefined, or not known.
  using Value = std::array<std::optional<u8>, 4>;

  Moment moment;
  bool is_threads = true;  // and not an asynchronous operation's, a copy's or a memset's
  // For those others only its kind counts.
  lower::Access access;
  u32 line = 0;
  bool writes = false;
  u8 changed_bytes = 0;        // by a CAS
  bool is_quiet = false;       // a store that has left memory as it was
  bool sets_one_word = false;  // it is part of a copy or a memset that writes at most 8 bytes
  // These are filled in by ReferenceRaces.
  u32 operation = 0;
  u8 bytes = 0;  // a bit for each
  Value value;   // what a write left, or what the writes that precede a load had left
};

class ReferenceRaces {
 public:
  explicit ReferenceRaces(const ReferenceOrder& order) : order_(&order) {}

  void use_order(const ReferenceOrder& order) { order_ = &order; }

  // Each launch, copy or memset lies between these two calls. `past` has the numbers of the operations before
  // it. The first returns its own.
  u32 begin(const std::set<u32>& past);
  void end();
  // `first` is the first byte, and `values` has what it has left in each.
  void add(Location first, std::span<const std::optional<u8>> values, const Touch& touch);
  // In a parallel run an atomic whose result is unused takes effect after its event. So what it has left is
  // taken from memory again, before the next load and at the launch's end.
  void refresh_atomics(Location first, std::span<const std::optional<u8>> values);
  // For a race that has only one side.
  void note(u32 line) { words_[{}].verdicts.notes.emplace(line, line); }
  void host_waits_for(const std::set<u32>& operations);

  Verdicts verdicts() const;
  std::set<std::set<LinePair>> harmful_words() const;
  u64 ordered_conflicts() const { return ordered_conflicts_; }

 private:
  enum class Verdict : u8 { kNone, kNote, kError, kRivals };

  // A line, and the bytes of a word that it touches.
  using Instruction = std::pair<u32, u8>;

  struct Word {
    Touch::Value initial;
    std::vector<Touch> touches;
    std::set<std::pair<Instruction, Instruction>> rivals;  // the earlier first
    Verdicts verdicts;
  };

  // A race between volatile accesses, which is milder if the word turns out to be polled.
  struct VolatileRace {
    Location location;
    LinePair lines;
    Verdict if_polled = Verdict::kNone;
    Verdict otherwise = Verdict::kNone;
  };

  // Whether a cache may lack the write.
  using Missing = std::function<bool(const Touch& write)>;

  static void record(Verdicts& verdicts, Verdict verdict, LinePair lines);
  static Verdict judge_volatile(const Touch& old, const Touch& fresh, bool is_shared, bool is_polled);

  void add(Location location, Touch fresh);
  bool precedes(const Word& word, const Touch& old, const Touch& fresh) const;
  bool are_morally_strong(const Touch& a, const Touch& b) const;
  bool is_observed(const Word& word, size_t write, const Touch& fresh) const;
  bool is_before(const Word& word, size_t index, const Touch& fresh) const;
  Touch::Value value_for(const Word& word, const Touch& load, bool is_global,
                         const Missing& is_missing) const;
  Verdict judge(const Touch& old, const Touch& fresh, bool is_shared, bool is_polled) const;
  void compare(Location location, Word& word, const Touch& fresh);
  void check_cache(Word& word, const Touch& load, const Missing& is_missing);
  void look_for_rivals(Word& word, u8 bytes, const std::function<bool(size_t)>& is_seen);

  const ReferenceOrder* order_;
  std::vector<std::set<u32>> pasts_;  // by operation
  std::map<Location, Word> words_;
  std::set<std::pair<u32, u64>> polls_;  // by an operation, of an address
  std::vector<VolatileRace> volatile_races_;
  u32 last_rival_ = 0;  // an operation
  u64 ordered_conflicts_ = 0;
};

}  // namespace warpsan::testing
