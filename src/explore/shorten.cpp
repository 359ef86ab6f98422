#include "explore/shorten.h"

#include <algorithm>

namespace warpsan::explore {
namespace {

// A token of more delays is too long to copy.
constexpr size_t kMostDelays = 24;

class Shortener {
 public:
  Shortener(const Subject& subject, const Replay& replay, const std::function<bool(const Schedule&)>& shows)
      : subject_(subject), shows_(shows), best_(replay.schedule()) {
    const u64 affordable = subject.settings().auto_schedules ? 2'000'000 / (replay.weighted_steps() + 1)
                                                             : 200'000'000 / (replay.steps() + 1);
    replays_left_ = std::clamp<u64>(affordable, 16, 600);
  }

  const Schedule& best() const { return best_; }

  bool accept(Schedule candidate) {
    if (replays_left_ == 0) return false;
    --replays_left_;
    if (!shows_(candidate)) return false;
    best_ = std::move(candidate);
    return true;
  }

  // Delta debugging: ever smaller runs of delays are left out.
  void drop_delays() {
    for (size_t length = std::bit_ceil(best_.delays.size()); length > 0; length /= 2) {
      for (size_t first = 0; first < best_.delays.size();) {
        Schedule candidate = best_;
        const auto begin = candidate.delays.begin() + static_cast<s64>(first);
        candidate.delays.erase(begin,
                               begin + static_cast<s64>(std::min(length, best_.delays.size() - first)));
        if (!accept(std::move(candidate))) first += length;
      }
    }
  }

  // Priorities cannot be told as a story, but a late start can.
  void drop_shuffle(const report::Finding& finding) {
    if (best_.shuffle == 0 || accept({.delays = best_.delays})) return;
    std::vector<Delay> late;
    for (const source::SourceLocation& site : finding.sites) {
      const Where where = subject_.where_is(site);
      late.push_back({.block = where.block, .warp = where.warp});
      if (subject_.launch.grid.volume() > 1) late.push_back({.block = where.block});
    }
    const std::vector<Delay> all = starts_by_priority();
    late.insert(late.end(), all.begin(), all.begin() + std::min<s64>(std::ssize(all), 8));
    for (const Delay& start : late) {
      if (accept_with({start}, true) || (!best_.delays.empty() && accept_with({start}, false))) return;
    }
    if (!all.empty()) accept_with(all, true);
  }

 private:
  bool accept_with(const std::vector<Delay>& starts, bool go_first) {
    Schedule candidate{.delays = best_.delays};
    candidate.delays.insert(go_first ? candidate.delays.begin() : candidate.delays.end(), starts.begin(),
                            starts.end());
    return accept(std::move(candidate));
  }

  // Nothing for a large launch.
  std::vector<Delay> starts_by_priority() const {
    constexpr u64 kMostWarps = 256;
    const u32 warps = subject_.launch.warps();
    const u64 count = subject_.launch.grid.volume() * warps;
    std::vector<Delay> starts;
    for (u64 index = 0; index < count && count <= kMostWarps; ++index)
      starts.push_back({.block = index / warps, .warp = index % warps});
    const machine::Scheduler scheduler(subject_.settings().seed, best_.shuffle);
    std::ranges::sort(starts, {}, [&](const Delay& start) {
      return std::pair(scheduler.block_priority(start.block),
                       scheduler.warp_priority(start.block, start.warp));
    });
    return starts;
  }

  const Subject& subject_;
  const std::function<bool(const Schedule&)>& shows_;
  Schedule best_;
  u64 replays_left_;
};

}  // namespace

Schedule shorten(const Subject& subject, const Replay& replay, const report::Finding& finding,
                 const std::function<bool(const Schedule&)>& shows) {
  Shortener shortener(subject, replay, shows);
  // Each delay of the run by itself, which means the same when another is left out.
  shortener.accept({.shuffle = replay.schedule().shuffle, .delays = replay.steering().all_delays()});
  shortener.drop_delays();
  shortener.drop_shuffle(finding);
  shortener.drop_delays();
  return shortener.best().delays.size() <= kMostDelays ? shortener.best() : replay.schedule();
}

}  // namespace warpsan::explore
