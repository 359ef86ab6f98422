// The part of HostCode that keeps the protection up to date, and judges accesses.
#include "cuda/host_code.h"

#include <pthread.h>

namespace warpsan::cuda {
namespace {

std::atomic<HostCode*> active_host_code = nullptr;

}  // namespace

HostCode::HostCode(run::Simulator& simulator, Timeline& timeline, CallLock& lock)
    : pages_(simulator), memory_(simulator.host_memory()), timeline_(timeline), lock_(lock) {
  lock.set_listener(*this);
  memory_.call_before_work([this] { before_work(); });
  active_host_code = this;
  pthread_atfork(nullptr, nullptr, [] {
    if (HostCode* const code = active_host_code.exchange(nullptr)) code->pages_.open_for_good();
  });
}

void HostCode::add_registration(u64 allocation, Range bytes) {
  pages_.add_registration(allocation, bytes, [this, allocation, bytes] {
    if (active_host_code == nullptr || lock_.is_held_by_this_thread()) return;
    const std::scoped_lock hold(lock_);
    pages_.open_registrations();
    check(Kind::kWrite, bytes, nullptr, "free");
    pages_.remove(allocation);
  });
}

void HostCode::begin_call() {
  check_unseen_writes();
  present_.reset();
}

void HostCode::note_wait() {
  check_unseen_writes();
  present_.reset();
  early_readers_.clear();
  pages_.release(timeline_.order().host());
}

void HostCode::before_work() {
  check_unseen_writes();
  pages_.open_registrations();
  has_worked_ = true;
}

void HostCode::check_unseen_writes() {
  pages_.for_each_unseen_write(
      [&](Range bytes) { check(Kind::kWrite, bytes, nullptr, "host code, some time before this call"); });
}

void HostCode::update_pages() {
  // Nothing can be waited for after a failed launch.
  if (timeline_.has_failed()) return pages_.release_all();
  const bool is_unwatched = pages_.has_registrations() && memory_.has_running_launch();
  if (was_unwatched_ && has_worked_)
    pages_.for_each_registration([&](u64 allocation) { memory_.acquire_all(present(), allocation); });
  was_unwatched_ = is_unwatched;
  has_worked_ = false;

  pages_.hold_new(timeline_.order().host());
  // What a host function does comes before the work that is queued behind it.
  const WorkQueue& queue = timeline_.queue();
  pages_.hold_everything(queue.has_device_work() && !queue.is_running_host_function() && !is_unwatched);
  if (stepper_ || !pages_.is_holding()) return;
  stepper_.emplace();
  host::catch_faults([](const host::Fault& fault) {
    HostCode* const code = active_host_code;
    return code != nullptr && code->handle(fault);
  });
}

void HostCode::on_unlocking() {
  try {
    update_pages();
  } catch (const std::exception& error) {
    timeline_.report_internal_error(error);
    pages_.release_all();
  }
  pages_.protect_again(!was_unwatched_);
}

const order::Operation& HostCode::present() {
  const order::Operation* const function = running_host_function();
  if (present_ && host_function_ == function) return *present_;
  host_function_ = function;
  present_ = function != nullptr ? *function : timeline_.order().append_for_host();
  present_->past.join(timeline_.order().host());
  present_->host_code = ~u64{0};
  return *present_;
}

void HostCode::enter(std::string name, u64 interrupted) {
  source::CodeSite site = source::capture_code_site(interrupted);
  if (present().host_code == site.id) return;
  present_.reset();
  present();
  present_->host_code = site.id;
  present_->host_stack = std::move(site.stack);
  present_->call = std::move(name);
}

bool HostCode::needs_judging(Kind kind, Range bytes) {
  bool is_needed = false;
  pages_.for_each_part(bytes, [&](Range part, u64 /*allocation*/) {
    is_needed = is_needed || pages_.holds_everything() ||
                !memory_.is_clear(present(), {kind, part.begin, part.size()});
  });
  return is_needed;
}

void HostCode::judge(Kind kind, Range bytes, u8* values) {
  const bool is_remembered = timeline_.queue().has_device_work();
  pages_.for_each_part(bytes, [&](Range part, u64 /*allocation*/) {
    u8* const own_values = values != nullptr ? values + (part.begin - bytes.begin) : nullptr;
    timeline_.note_host_access(part.pages().begin);
    if (!memory_.check(present(), {kind, part.begin, part.size(), own_values, is_remembered})) return;
    // A loop that reads a kernel's progress between queries must get its second turn, to show that it polls.
    if (kind == Kind::kRead && early_readers_.insert(present().host_code).second)
      timeline_.delay_next_query();
    if (++errors_[present().host_code] > kMostErrors) pages_.open(part.begin);
  });
}

void HostCode::check(Kind kind, Range bytes, u8* values, std::string name, u64 interrupted) {
  if (!pages_.is_holding() || !needs_judging(kind, bytes)) return;
  enter(std::move(name), interrupted);
  judge(kind, bytes, values);
}

IoBuffer::IoBuffer(const char* call, host::Range bytes, Use use) {
  HostCode* const code = active_host_code;
  if (code == nullptr || bytes.is_empty() || code->lock_.is_held_by_this_thread() ||
      !(code->pages_.may_be_allocated(bytes) || code->pages_.may_be_registered(bytes)))
    return;
  const std::scoped_lock hold(code->lock_);
  bytes_ = bytes;
  code->pages_.exempt(bytes, true);
  code->check_unseen_writes();
  if (use != Use::kInternal && !code->was_unwatched_)
    code->check(use == Use::kWrite ? HostCode::Kind::kWrite : HostCode::Kind::kRead, bytes, nullptr, call);
}

IoBuffer::~IoBuffer() {
  HostCode* const code = active_host_code;
  if (code == nullptr || bytes_.is_empty()) return;
  const int saved_error = errno;
  {
    const std::scoped_lock hold(code->lock_);
    code->pages_.note_seen_write(bytes_);
    code->pages_.exempt(bytes_, false);
  }
  errno = saved_error;
}

}  // namespace warpsan::cuda
