#include "explore/external_wakeups.h"

#include <cstring>

namespace warpsan::explore {

u32 ExternalWakeups::word_at(u64 address) const {
  u32 word = 0;
  if (const machine::Region* region = memory_.region_at(address))
    std::memcpy(&word, region->data + (address - region->address) / 4 * 4, sizeof word);
  return word;
}

void ExternalWakeups::watch(const order::Operation& launch, u32 id, const report::Finding& hang,
                            const std::set<u64>& addresses) {
  Suspect& suspect = suspects_.emplace_back(Suspect{launch, id, hang});
  for (const u64 address : addresses) suspect.words[address] = word_at(address);
}

std::vector<std::string> ExternalWakeups::look(const order::Operation* actor) {
  std::vector<std::string> excused;
  std::erase_if(suspects_, [&](Suspect& suspect) {
    bool has_changed = false;
    for (auto& [address, value] : suspect.words) {
      has_changed |= value != word_at(address);
      value = word_at(address);
    }
    const bool is_beside =
        actor == nullptr || (actor->stream != suspect.launch.stream && !suspect.launch.precedes(*actor));
    if (!has_changed || !is_beside) return false;
    excused.push_back(identity_of(suspect.hang));
    report::Finding& note = suspect.hang;
    note.severity = report::Severity::kNote;
    note.message = "under some schedules a kernel waits for the host or another stream";
    note.notes = {
        "the rerun hung because it had neither; CUDA never promises to run a kernel beside other work"};
    note.help.clear();
    findings_.replace_rerun(suspect.id, note);
    return true;
  });
  return excused;
}

void ExternalWakeups::settle(const order::StreamClock& past) {
  std::erase_if(suspects_, [&](const Suspect& suspect) {
    return suspect.launch.index < past.at(suspect.launch.stream);
  });
}

}  // namespace warpsan::explore
