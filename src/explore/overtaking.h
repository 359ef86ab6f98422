// Watches a run that holds one access of a race just after it, for the other access to come meanwhile. Had
// the first been held just before, the other would have overtaken it.
#pragma once

#include <map>
#include <optional>

#include "explore/trace.h"

namespace warpsan::explore {

// A race is one finding however many instructions and threads repeat it. These are two that did.
struct RacingPair {
  Where first;
  Where second;
};

class Overtaking final : public Witness {
 public:
  Overtaking(const Subject& subject, const report::Finding& race, Pc held_site)
      : subject_(subject), race_(race), held_site_(held_site) {}

  // The held access is its first. Nothing if that was also overtaken from another line, since either race
  // could then be to blame.
  std::optional<RacingPair> pair() const { return is_confounded_ ? std::nullopt : pair_; }

  void accessed(const machine::AccessEvent& event) override;
  void delayed(const Where& where, Delay::When when) override;
  void released(const Delay& hold) override;

 private:
  // Whether the instruction and the held one are on the race's two lines.
  bool is_other_site(Pc pc);

  const Subject& subject_;
  const report::Finding& race_;
  Pc held_site_;
  std::map<Pc, bool> is_other_site_;
  Event latest_;  // at the held site
  std::vector<Event> waiting_;
  std::optional<RacingPair> pair_;
  bool is_confounded_ = false;
};

}  // namespace warpsan::explore
