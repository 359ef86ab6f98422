// Reruns one launch on all workers: first at the races of its base order, then under random schedules.
//
// Each such task has a number, and a finding belongs to the lowest that shows it. So neither the workers nor
// the division into shards changes what is reported.
#pragma once

#include <atomic>
#include <mutex>

#include "explore/consequence.h"
#include "explore/strategy.h"

namespace warpsan::explore {

class Search {
 public:
  struct Lead {
    u64 task = 0;
    Schedule schedule;
    std::optional<Consequence> consequence;  // for a race that was aimed at, and the fault that follows
    std::string race;
  };

  // Without `draws`, it only aims.
  Search(const Subject& subject, const Trial& survey, bool draws);

  void run(ThreadPool& thread_pool, const std::function<void()>& report_progress);

  // By identity.
  const std::map<std::string, Lead>& leads() const { return leads_; }
  // The first schedule that could not be checked to its end. None after it counts.
  const std::optional<Schedule>& blocked() const { return blocked_; }
  void add_to(report::Exploration& totals) const;

 private:
  void aim(u64 task);
  void draw(u64 task);
  void keep(const std::string& identity, Lead lead);

  const Subject& subject_;
  const Trial& survey_;
  Strategy strategy_;
  std::set<std::string> known_;
  std::vector<const report::Finding*> races_;

  std::mutex mutex_;
  std::map<std::string, Lead> leads_;
  std::optional<Schedule> blocked_;
  std::atomic<u64> end_task_;
  std::atomic<u64> aimed_runs_ = 0;
};

}  // namespace warpsan::explore
