#include "host/protected_pages.h"

#include <sys/mman.h>

#include <system_error>

namespace warpsan::host {
namespace {

constexpr int kOpen = PROT_READ | PROT_WRITE;

}  // namespace

bool protect(Range pages, int protection) { return mprotect(pages.data(), pages.size(), protection) == 0; }

// It fails only for memory that has been unmapped, which needs no opening.
void unprotect(Range pages) { protect(pages, kOpen); }

int ProtectedPages::Run::protection() const {
  if (is_opened || has(Hold::kExemption)) return kOpen;
  if (has(Hold::kWriter)) return PROT_NONE;
  return has(Hold::kReader) ? PROT_READ : kOpen;
}

bool ProtectedPages::Run::is_protected() const { return protection() != kOpen; }

std::map<u64, ProtectedPages::Run>::iterator ProtectedPages::split_at(u64 address) {
  const auto next = runs_.upper_bound(address);
  return runs_.try_emplace(next, address, next == runs_.begin() ? Run{} : std::prev(next)->second);
}

template <typename Change>
void ProtectedPages::change_runs(Range pages, const Change& change) {
  const auto last = split_at(pages.end);
  const auto first = split_at(pages.begin);
  bool has_failed = false;
  for (auto run = first; run != last; ++run) {
    const int before = run->second.protection();
    change(run->second);
    const int after = run->second.protection();
    if (!is_suspended_ && after != before)
      has_failed |= !protect({run->first, std::next(run)->first}, after) && after < before;
  }
  for (auto run = first; run != runs_.end() && run->first <= pages.end;) {
    const Run before = run == runs_.begin() ? Run{} : std::prev(run)->second;
    run = run->second == before ? runs_.erase(run) : std::next(run);
  }
  if (has_failed) throw std::system_error(errno, std::generic_category(), "protecting host memory");
}

void ProtectedPages::change(Range bytes, Hold hold, s32 count) {
  if (bytes.is_empty()) return;
  change_runs(bytes.pages(), [&](Run& run) {
    run.holds[static_cast<size_t>(hold)] += count;
    const bool has_new_work = count > 0 && hold != Hold::kExemption;
    if (has_new_work || (!run.has(Hold::kReader) && !run.has(Hold::kWriter))) run.is_opened = false;
  });
}

void ProtectedPages::open(u64 address) {
  change_runs(Range::page_at(address), [](Run& run) { run.is_opened |= run.is_protected(); });
}

int ProtectedPages::protection_at(u64 address) const {
  const auto next = runs_.upper_bound(address);
  return next == runs_.begin() ? kOpen : std::prev(next)->second.protection();
}

bool ProtectedPages::forbids(u64 address, bool writes) const {
  return (protection_at(address) & (writes ? PROT_WRITE : PROT_READ)) == 0;
}

void ProtectedPages::suspend() {
  if (!is_suspended_) for_each_protected([](Range pages, int /*protection*/) { unprotect(pages); });
  is_suspended_ = true;
}

void ProtectedPages::resume() {
  is_suspended_ = false;
  for_each_protected(protect);
}

}  // namespace warpsan::host
