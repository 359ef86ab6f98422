// A replay has no other stream and no host, either of which might have ended its hang. So the words that it
// spun on are watched until the host has waited for the launch. If unordered work changes one, the hang is
// only a note.
//
// Any change counts, even one that would not have ended the wait, so this can turn a real hang into a note.
#pragma once

#include <map>
#include <set>

#include "check/findings.h"
#include "machine/global_memory.h"
#include "order/operation.h"

namespace warpsan::explore {

class ExternalWakeups {
 public:
  ExternalWakeups(machine::GlobalMemory& memory, check::Findings& findings)
      : memory_(memory), findings_(findings) {}

  // The hang has been reported under this id.
  void watch(const order::Operation& launch, u32 id, const report::Finding& hang,
             const std::set<u64>& addresses);
  // After some work has run; or with null, after the host has. Returns the identities of the hangs that it
  // excuses.
  std::vector<std::string> look(const order::Operation* actor);
  void settle(const order::StreamClock& past);

 private:
  struct Suspect {
    order::Operation launch;
    u32 id = 0;
    report::Finding hang;
    std::map<u64, u32> words;  // by address
  };

  u32 word_at(u64 address) const;

  machine::GlobalMemory& memory_;
  check::Findings& findings_;
  std::vector<Suspect> suspects_;
};

}  // namespace warpsan::explore
