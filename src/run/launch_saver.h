// `--save-launch`: picks the launches of a process that the `warpsan` command may keep. Those are the first
// that is checked, and the first whose fault shows when it runs by itself.
#pragma once

#include "check/findings.h"
#include "run/checkpoint.h"
#include "run/exploration.h"

namespace warpsan::run {

class LaunchSaver {
 public:
  LaunchSaver(const machine::Device& device, report::Sink& sink, ExplorationFactory* make_exploration)
      : device_(device), sink_(sink), make_exploration_(make_exploration) {}

  // Just before a checked launch starts. Null once a faulty one has been saved.
  std::unique_ptr<Checkpoint> take_checkpoint(PendingLaunch launch);
  // The launch had new errors of these kinds. It is saved if it has one of them by itself too, as a race with
  // another stream, say, would not.
  void consider(const Checkpoint& checkpoint, check::KindSet errors);
  void save_faulty(const Checkpoint& checkpoint);

 private:
  void send(report::LaunchChoice choice, const Checkpoint& checkpoint);
  bool repeats_any(const Checkpoint& checkpoint, check::KindSet errors) const;

  const machine::Device& device_;
  report::Sink& sink_;
  ExplorationFactory* make_exploration_;
  bool has_saved_first_ = false;
  bool has_saved_faulty_ = false;
};

}  // namespace warpsan::run
