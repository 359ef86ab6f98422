// Whether the order of a launch's threads can matter when they have no race.
#pragma once

#include <optional>
#include <unordered_map>

#include "explore/subject.h"

namespace warpsan::explore {

// False if each thread of a race-free run reads the same values under every schedule, apart from the
// rounding of sums that atomics add up.
bool may_depend_on_order(const lower::Program& program);

// False if no thread can tell the order of another's strong accesses or arrivals. It says nothing of results.
bool may_observe_order(const lower::Program& program);

// Watches one run for a word that two threads access strongly, one of them writing.
class Contention final : public run::Listener {
 public:
  explicit Contention(const lower::Program& program) : program_(program) {}

  bool is_found() const { return is_found_; }
  // Whether a loop kept polling a word that the host can write, and that no thread did.
  bool awaits_host() const;

  void accessed(const machine::AccessEvent& event) override;
  void arrived(const machine::BarrierArrival& event) override { is_found_ |= event.barrier.has_count; }

 private:
  struct Use {
    u64 thread = 0;
    u64 block = 0;
    bool is_shared = false;  // among threads
    bool is_written = false;
    bool is_only_summed = true;
  };

  struct HostWord {
    std::optional<u64> poller;  // the latest thread
    bool is_polled_again = false;
    bool is_written = false;
  };

  void note_host_visible(const machine::AccessEvent& event);

  const lower::Program& program_;
  std::unordered_map<const u8*, Use> uses_;
  std::unordered_map<const u8*, HostWord> host_words_;
  bool is_found_ = false;
};

}  // namespace warpsan::explore
