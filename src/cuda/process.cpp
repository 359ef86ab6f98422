#include "cuda/process.h"

#include <pthread.h>

#include <cfenv>
#include <cstdio>
#include <thread>
#include <utility>

#include "cuda/foreign_libraries.h"
#include "cuda/signals.h"
#include "support/held_signals.h"

namespace warpsan::cuda {
namespace {

// The host's rounding mode, traps and flush-to-zero (which `-ffast-math` sets) must not reach a kernel.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

void complain(const char* message) { std::fprintf(stderr, "warpsan: %s\n", message); }

}  // namespace

Process& Process::instance() {
  // Never destroyed: other threads may make calls until the process is gone.
  static auto* const process = new Process;
  return *process;
}

Status Process::with_system(const std::function<Status(System&)>& body) noexcept {
  if (running_host_function() != nullptr) return Status::kNotPermitted;
  return guarded([&] {
    if (!connect()) return Status::kInitializationError;
    const DefaultFloatingPoint environment;
    system_->timeline().note_caller();
    system_->host_code().begin_call();
    return body(*system_);
  });
}

void Process::with_registry(const std::function<void(module::Registry&)>& body) noexcept {
  std::ignore = guarded([&] {
    body(registry_);
    return Status::kSuccess;
  });
}

void Process::annotate(const std::function<void(System&)>& body) noexcept {
  std::ignore = guarded([&] {
    if (system_) body(*system_);
    return Status::kSuccess;
  });
}

void Process::finish() noexcept {
  // A handler has interrupted this thread's call, which will never go on. Where that was between the slices
  // of a kernel, the checkers can still report. Otherwise `warpsan run` sees that a launch is unfinished.
  if (!is_forked_ && lock_.is_held_by_this_thread() && AdmittedSignals::are_admitted()) {
    try {
      system_->timeline().report_early_exit();
    } catch (const std::exception& error) {
      complain(error.what());
    }
  }
  std::ignore = guarded([&] {
    if ((system_ || !loaded_foreign_libraries().empty()) && connect()) {
      const DefaultFloatingPoint environment;
      system_->finish();
    }
    return Status::kSuccess;
  });
}

Status Process::guarded(const std::function<Status()>& body) noexcept {
  if (is_forked_) return Status::kInitializationError;
  if (lock_.is_held_by_this_thread()) return Status::kNotPermitted;  // from a signal handler
  const HeldSignals signals;
  if (lock_.is_held() && is_exiting_from_signal_handler()) make_way_for_exit();
  const std::scoped_lock hold(lock_);
  const CallInProgress call;
  try {
    return body();
  } catch (const std::exception& error) {
    if (system_) {
      system_->timeline().report_internal_error(error);
    } else {
      complain(error.what());
    }
    return Status::kUnknown;
  }
}

// Another thread's launch may never end.
void Process::make_way_for_exit() const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (lock_.is_held()) {
    if (std::chrono::steady_clock::now() > deadline) return interrupt_launches();
    std::this_thread::sleep_for(CallLock::kPause);
  }
}

bool Process::connect() {
  if (has_tried_to_connect_) return system_ != nullptr;
  has_tried_to_connect_ = true;
  auto connection = report::connect_to_parent();
  if (!connection) {
    complain(connection.error().message.c_str());
    return false;
  }
  defer_signals(*connection->sink->interruption());
  system_ = std::make_unique<System>(std::move(*connection), registry_, lock_);
  pthread_atfork(nullptr, nullptr, [] { instance().is_forked_ = true; });
  return true;
}

}  // namespace warpsan::cuda
