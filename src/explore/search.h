// Replays one launch on all workers: first aimed at the races of its baseline, then under random schedules.
//
// Invariant: each such task has a number, and a finding belongs to the lowest that shows it. So neither the
// workers nor the division into shards changes what is reported.
//
// Every schedule is one that a GPU may take, so what it finds is real. It tries only some, and so can miss a
// fault.
#pragma once

#include <atomic>
#include <mutex>

#include "explore/hit.h"
#include "explore/strategy.h"

namespace warpsan::explore {

class Search {
 public:
  // Without `draws`, it only aims.
  Search(const Subject& subject, const Replay& baseline, bool draws);

  // An interruption ends it, and leaves the hits so far.
  void run(ThreadPool& thread_pool, const std::function<void()>& report_progress);

  const Hits& hits() const { return hits_; }
  // The first schedule that could not be checked to its end. None after it counts.
  const std::optional<Schedule>& blocked() const { return blocked_; }
  void add_to(report::Exploration& totals) const;

 private:
  void aim(u64 task);
  void draw(u64 task);
  void keep(Hit hit);

  const Subject& subject_;
  const Replay& baseline_;
  Strategy strategy_;
  std::set<std::string> known_;
  std::vector<const report::Finding*> races_;

  std::mutex mutex_;
  Hits hits_;
  std::optional<Schedule> blocked_;
  std::atomic<u64> end_task_;
  std::atomic<u64> aimed_runs_ = 0;
};

}  // namespace warpsan::explore
