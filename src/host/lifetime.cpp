#include "host/lifetime.h"

#include <pthread.h>
#include <unwind.h>

#include <map>
#include <mutex>
#include <vector>

namespace warpsan::host {
namespace {

std::mutex registry_mutex;
std::atomic<size_t> lifetime_count = 0;
Bounds lifetime_bounds;
// What is freed under the mutex is our own.
[[gnu::tls_model("initial-exec")]] thread_local bool has_registry = false;

// Those on the heap or in mappings, by address, for as long as the Registry exists.
class Registry {
 public:
  Registry() : hold_(registry_mutex) { has_registry = true; }
  ~Registry() { has_registry = false; }
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  std::multimap<u64, Lifetime*>* operator->() const {
    // Never destroyed, since memory is freed until the process is gone. A child has no CUDA work.
    static auto* const lifetimes = [] {
      pthread_atfork(nullptr, nullptr, [] { lifetime_count = 0; });
      return new std::multimap<u64, Lifetime*>;
    }();
    return lifetimes;
  }

 private:
  std::scoped_lock<std::mutex> hold_;
};

}  // namespace

std::vector<Lifetime::Call> Lifetime::calls_in_progress() {
  std::vector<Call> calls;
  const auto add = [](_Unwind_Context* frame, void* list) {
    static_cast<std::vector<Call>*>(list)->push_back({_Unwind_GetCFA(frame), _Unwind_GetIP(frame)});
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(add, &calls);
  return calls;
}

Lifetime::Lifetime(Range memory, std::function<void()> before_release)
    : memory_(memory), before_release_(std::move(before_release)) {
  if (memory.begin > reinterpret_cast<u64>(__builtin_frame_address(0))) {
    const std::vector<Call> calls = calls_in_progress();
    const auto caller =
        std::ranges::find_if(calls, [&](Call call) { return call.stack_pointer > memory.begin; });
    if (caller != calls.end()) {
      caller_ = *caller;
      outermost_ = calls.back();
      return;
    }
  }
  const Registry registry;
  registry->emplace(memory.begin, this);
  lifetime_bounds.widen(memory);
  ++lifetime_count;
}

Lifetime::~Lifetime() {
  if (is_on_stack()) return;
  const Registry registry;
  const auto [first, last] = registry->equal_range(memory_.begin);
  registry->erase(std::find_if(first, last, [&](const auto& entry) { return entry.second == this; }));
  --lifetime_count;
}

std::optional<Lifetime::End> Lifetime::end() const {
  if (caller_) {
    const std::vector<Call> calls = calls_in_progress();
    const bool has_returned = calls.back() == outermost_ && std::ranges::count(calls, *caller_) == 0;
    return has_returned ? std::optional(End{.is_return = true}) : std::nullopt;
  }
  const Registry registry;
  return release_ ? std::optional(End{.release = *release_}) : std::nullopt;
}

bool Lifetime::are_any() { return lifetime_count.load(std::memory_order_relaxed) != 0; }

void Lifetime::note_release(Range memory) {
  if (has_registry || !lifetime_bounds.overlaps(memory)) return;
  std::vector<std::function<void()>> callbacks;
  {
    const Registry registry;
    for (auto entry = registry->lower_bound(memory.begin);
         entry != registry->end() && entry->first < memory.end; ++entry) {
      Lifetime& lifetime = *entry->second;
      if (lifetime.release_) continue;
      lifetime.release_ = source::capture_host_stack();
      if (lifetime.before_release_) callbacks.push_back(lifetime.before_release_);
    }
  }
  for (const std::function<void()>& callback : callbacks) callback();
}

}  // namespace warpsan::host
