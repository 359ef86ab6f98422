#include "run/launch_saver.h"

#include "module/saved/launch_file.h"
#include "run/checked_launch.h"

namespace warpsan::run {
namespace {

class SilentSink final : public report::Sink {
 public:
  explicit SilentSink(std::atomic<bool>* interruption) : interruption_(interruption) {}

  void finding(u32 /*id*/, const report::Finding& /*finding*/) override {}
  void count(u32 /*id*/, u64 /*count*/) override {}
  void gap(const report::Gap& /*gap*/) override {}
  void unexplored(const std::string& /*message*/) override {}
  void totals(const report::Totals& /*totals*/) override {}
  void progress(const report::Progress& /*progress*/) override {}
  std::atomic<bool>* interruption() override { return interruption_; }

 private:
  std::atomic<bool>* interruption_;
};

check::KindSet errors_by_itself(const module::SavedLaunch& launch, report::Sink& sink) {
  Settings settings = launch.settings;
  settings.selection = {};
  settings.saves_launch = false;
  std::list<module::Module> modules;
  CheckedDevice device(settings, sink);
  const auto request = restore_launch(launch, device.machine, modules);
  if (!request) return {};

  CheckedLaunch rerun(device, {.host_stack = launch.host_stack}, *request);
  LaunchState state = LaunchState::kYielded;
  while (state == LaunchState::kYielded) state = rerun.run();
  if (state == LaunchState::kStuck) rerun.report_deadlock();
  return device.findings.take_new_errors();
}

}  // namespace

std::unique_ptr<LaunchSnapshot> LaunchSaver::take_snapshot(machine::Device& device,
                                                           const order::Operation& operation,
                                                           const module::LaunchRequest& request) {
  if (has_saved_faulty_) return nullptr;
  auto snapshot = std::make_unique<LaunchSnapshot>(device, operation, request);
  if (!std::exchange(has_saved_first_, true))
    sink_.launch_file(report::LaunchChoice::kFirst, module::encode_launch(snapshot->whole()));
  return snapshot;
}

void LaunchSaver::consider(LaunchSnapshot& snapshot, check::KindSet errors) {
  if (has_saved_faulty_ || errors.none()) return;
  SilentSink silence(sink_.interruption());
  if ((errors_by_itself(snapshot.whole(), silence) & errors).any()) save_faulty(snapshot);
}

void LaunchSaver::save_faulty(LaunchSnapshot& snapshot) {
  if (!std::exchange(has_saved_faulty_, true))
    sink_.launch_file(report::LaunchChoice::kFaulty, module::encode_launch(snapshot.whole()));
}

}  // namespace warpsan::run
