#include "cuda/process.h"

#include <pthread.h>

#include <cfenv>
#include <cstdio>
#include <utility>

#include "cuda/foreign_libraries.h"
#include "cuda/signals.h"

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
  if (is_in_host_function()) return Status::kNotPermitted;
  return guarded([&] {
    if (!connect()) return Status::kInitializationError;
    const DefaultFloatingPoint environment;
    system_->timeline().note_caller();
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
