// Tells which findings of a replay may have come only from starving a bounded wait.
//
// A delay can outlast any number of tries. So a program that gives up after some, and then traps or goes
// ahead unprotected, fails under a schedule that no GPU would take. Such a wait is recognised by what it
// does, since the compiler unrolls its loop and merges its exits: a thread is *waiting* while it keeps
// reading a word strongly and learns nothing new, and it has *given up* if it then does anything but read
// strongly.
//
// It errs towards seeing waits. A thread that rereads an unchanged flag between pieces of work seems to have
// given up too, and nothing that the replay finds from there on is believed.
#pragma once

#include <map>
#include <set>

#include "explore/subject.h"

namespace warpsan::explore {

class BoundedWaits final : public run::Listener {
 public:
  explicit BoundedWaits(const Subject& subject) : subject_(subject) {}

  // Whether the finding came before any thread had given up.
  bool precedes_giving_up(const std::string& identity) const { return believed_.contains(identity); }

  void accessed(const machine::AccessEvent& event) override;
  void arrived(const machine::BarrierArrival& event) override { go_on(event.where); }
  void exited(const Where& where) override { go_on(where); }
  void found(const report::Finding& finding) override;

 private:
  // One thread's latest reads of one word.
  struct Tries {
    u64 value = 0;
    u32 count = 0;
  };

  struct ThreadState {
    std::map<const u8*, Tries> tries;
    const u8* awaited = nullptr;
  };

  using ThreadKey = std::tuple<u64, u32, u32>;  // block, warp and lane

  void read(ThreadState& thread, const u8* word, u64 value);
  bool is_waiting(const Where& where) const;
  void go_on(const Where& where) { has_given_up_ |= is_waiting(where); }

  const Subject& subject_;
  std::map<ThreadKey, ThreadState> threads_;
  std::map<const u8*, u64> values_;  // after each word's latest strong access
  std::set<std::string> believed_;
  bool has_given_up_ = false;
};

}  // namespace warpsan::explore
