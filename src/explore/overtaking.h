// Watches a replay that delays a thread just after one access of a race, for the other access to come
// meanwhile. Had the delay been just before the first access, the other would have overtaken it.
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

class Overtaking final : public run::Listener {
 public:
  Overtaking(const Subject& subject, const report::Finding& race, Pc delayed_site)
      : subject_(subject), race_(race), delayed_site_(delayed_site) {}

  // The delayed access is its first. Nothing if that was also overtaken from another line, since either race
  // could then be to blame.
  std::optional<RacingPair> pair() const { return has_other_race_ ? std::nullopt : pair_; }

  void accessed(const machine::AccessEvent& event) override;
  void delayed(const Where& where, Delay::When when) override;
  void released(const Delay& delay) override;

 private:
  // Whether the instruction and the delayed one are on the race's two lines.
  bool is_other_site(Pc pc);

  const Subject& subject_;
  const report::Finding& race_;
  Pc delayed_site_;
  std::map<Pc, bool> is_other_site_;
  Event latest_;  // at the delayed site
  std::vector<Event> waiting_;
  std::optional<RacingPair> pair_;
  bool has_other_race_ = false;
};

}  // namespace warpsan::explore
