// Pages that are protected for as long as anything holds them.
//
// A hold by a reader forbids writes, and one by a writer forbids reads too. An exemption outweighs both.
// The pages are kept as runs that are all alike, so the cost does not grow with the size of a range.
#pragma once

#include <array>
#include <map>

#include "host/range.h"

namespace warpsan::host {

class ProtectedPages {
 public:
  enum class Hold : u8 { kReader, kWriter, kExemption };

  void add(Range bytes, Hold hold) { change(bytes, hold, 1); }
  void remove(Range bytes, Hold hold) { change(bytes, hold, -1); }
  // Until a reader or a writer is next added there.
  void open(u64 address);

  bool is_empty() const { return runs_.empty(); }
  // As `mprotect` takes it.
  int protection_at(u64 address) const;
  bool forbids(u64 address, bool writes) const;

  // While they are suspended, the holds are counted but nothing is protected.
  void suspend();
  void resume();
  bool is_suspended() const { return is_suspended_; }

  // Visits each run that forbids anything, with its protection.
  template <typename Visit>
  void for_each_protected(const Visit& visit) const {
    for (auto run = runs_.begin(); run != runs_.end(); ++run) {
      if (run->second.is_protected())
        visit(Range{run->first, std::next(run)->first}, run->second.protection());
    }
  }

 private:
  struct Run {
    std::array<s32, 3> holds{};  // by Hold
    bool is_opened = false;

    bool has(Hold hold) const { return holds[static_cast<size_t>(hold)] != 0; }
    int protection() const;
    bool is_protected() const;
    bool operator==(const Run&) const = default;
  };

  void change(Range bytes, Hold hold, s32 count);
  template <typename Change>
  void change_runs(Range pages, const Change& change);
  std::map<u64, Run>::iterator split_at(u64 address);

  std::map<u64, Run> runs_;  // by start; the last has no holds
  bool is_suspended_ = false;
};

// Returns whether it succeeded.
bool protect(Range pages, int protection);
void unprotect(Range pages);

}  // namespace warpsan::host
