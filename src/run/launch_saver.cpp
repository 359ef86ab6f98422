#include "run/launch_saver.h"

#include <algorithm>

#include "module/saved/launch_file.h"
#include "run/replay.h"
#include "run/saved_checkpoint.h"

namespace warpsan::run {

void LaunchSaver::send(report::LaunchChoice choice, const Checkpoint& checkpoint) {
  sink_.launch_file(choice, module::encode_launch(save_checkpoint(checkpoint, device_.memory)));
}

// A file keeps less than a checkpoint does, so this replays what the file would hold.
bool LaunchSaver::repeats_any(const Checkpoint& checkpoint, check::KindSet errors) const {
  Settings settings = device_.settings;
  settings.selection = {};
  settings.saves_launch = false;
  std::list<module::Module> modules;
  const auto loaded = load_checkpoint(save_checkpoint(checkpoint, device_.memory), settings, modules);
  if (!loaded) return false;
  const Replay replay(std::move(**loaded),
                      {.make_exploration = make_exploration_, .interruption = sink_.interruption()});
  return std::ranges::any_of(replay.findings(), [&](const report::Finding& finding) {
    return finding.severity == report::Severity::kError && errors.test(static_cast<size_t>(finding.kind));
  });
}

std::unique_ptr<Checkpoint> LaunchSaver::take_checkpoint(PendingLaunch launch) {
  if (has_saved_faulty_) return nullptr;
  auto checkpoint = std::make_unique<Checkpoint>(device_, std::move(launch));
  checkpoint->detach();
  if (!has_saved_first_) send(report::LaunchChoice::kFirst, *checkpoint);
  has_saved_first_ = true;
  return checkpoint;
}

void LaunchSaver::consider(const Checkpoint& checkpoint, check::KindSet errors) {
  if (!has_saved_faulty_ && errors.any() && repeats_any(checkpoint, errors)) save_faulty(checkpoint);
}

void LaunchSaver::save_faulty(const Checkpoint& checkpoint) {
  if (!has_saved_faulty_) send(report::LaunchChoice::kFaulty, checkpoint);
  has_saved_faulty_ = true;
}

}  // namespace warpsan::run
