// `--save-launch`: picks the launches of a process that the `warpsan` command may keep.
#pragma once

#include "check/findings.h"
#include "run/snapshot.h"

namespace warpsan::run {

class LaunchSaver {
 public:
  explicit LaunchSaver(report::Sink& sink) : sink_(sink) {}

  // Just before a checked launch starts. Null once a faulty one has been saved.
  std::unique_ptr<LaunchSnapshot> take_snapshot(machine::Device& device, const order::Operation& operation,
                                                const module::LaunchRequest& request);
  // The launch had new errors of these kinds. It is saved if it has one of them by itself too, as a race with
  // another stream, say, would not.
  void consider(LaunchSnapshot& snapshot, check::KindSet errors);
  void save_faulty(LaunchSnapshot& snapshot);

 private:
  report::Sink& sink_;
  bool has_saved_first_ = false;
  bool has_saved_faulty_ = false;
};

}  // namespace warpsan::run
