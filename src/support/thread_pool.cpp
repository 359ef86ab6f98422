#include "support/thread_pool.h"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <utility>

#include "support/held_signals.h"

namespace warpsan {
namespace {

// Longer than the gap between two rounds or launches, and short enough not to matter to other processes.
constexpr std::chrono::milliseconds kLongestSpin(2);

// Each change to the address space stops every thread. The two thresholds are those that malloc reaches by
// itself in a program that frees large blocks.
void keep_freed_memory() {
  constexpr int kMegabyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 * kMegabyte);
  mallopt(M_TRIM_THRESHOLD, 64 * kMegabyte);
  mallopt(M_TOP_PAD, 8 * kMegabyte);
}

}  // namespace

ThreadPool::~ThreadPool() {
  is_dismissed_ = true;
  workers_ = size();
  workers_.notify_all();
  call();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::hire(u32 workers, void (*warm_up)()) {
  if (threads_.size() + 1 >= workers) return;
  keep_freed_memory();
  // The program's signals belong to its own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    while (threads_.size() + 1 < workers)
      threads_.emplace_back(&ThreadPool::serve, this, threads_.size() + 1, warm_up);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the workers that exist take all items
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void ThreadPool::call() {
  ++calls_;
  if (sleepers_ != 0) calls_.notify_all();
}

void ThreadPool::await_call(u32 last_call) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestSpin;
  for (u32 passes = 0; calls_.load(std::memory_order_acquire) == last_call;) {
    relax(passes);
    if (passes % 64 != 0 || std::chrono::steady_clock::now() < deadline) continue;
    ++sleepers_;
    calls_.wait(last_call);
    --sleepers_;
  }
}

void ThreadPool::serve(u32 worker, void (*warm_up)()) {
  if (warm_up != nullptr) warm_up();
  for (u32 last_call = 0;;) {
    await_call(last_call);
    last_call = calls_;
    if (is_dismissed_) return;
    for (u32 workers = workers_; worker >= workers; workers = workers_) workers_.wait(workers);
    if ((door_.fetch_add(1) & kOpen) != 0) take_items(worker);
    --door_;
  }
}

void ThreadPool::take_items(u32 worker) {
  try {
    for (u32 offset = 0; offset < share_count_; ++offset) {
      Share& share = shares_[(worker + offset) % share_count_];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        if (worker >= workers_.load(std::memory_order_relaxed)) return;
        const u64 item = share.next.fetch_add(1, std::memory_order_relaxed);
        if (is_cut_short_.load(std::memory_order_relaxed)) return;
        if (item < share.end && !(*work_)(worker, item)) is_cut_short_ = true;
      }
    }
  } catch (...) {
    const std::scoped_lock hold(failure_mutex_);
    failure_ = std::current_exception();
    is_cut_short_ = true;
  }
}

void ThreadPool::set_workers(u32 workers) {
  const u32 before = workers_.load(std::memory_order_relaxed);
  if (workers == before) return;
  workers_ = workers;
  if (workers < before) return;
  workers_.notify_all();
  if ((door_ & kOpen) == 0) return;
  hire(workers);
  call();
}

void ThreadPool::for_each(u64 count, const Work& work) {
  if (size() == 1 || count <= 1) {
    for (u64 item = 0; item < count && work(0, item);) ++item;
    return;
  }
  const u32 workers = share_count_ = workers_.load(std::memory_order_relaxed);
  hire(workers);
  for (u32 worker = 0; worker < workers; ++worker) {
    shares_[worker].next.store(divide_up<u64>(count * worker, workers), std::memory_order_relaxed);
    shares_[worker].end = divide_up<u64>(count * (worker + 1), workers);
  }
  is_cut_short_.store(false, std::memory_order_relaxed);
  work_ = &work;
  door_ |= kOpen;
  call();
  take_items(0);
  door_ &= ~kOpen;
  for (u32 passes = 0; door_.load(std::memory_order_acquire) != 0;) {
    relax(passes);
    HeldSignals::admit_if_overdue();
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace warpsan
