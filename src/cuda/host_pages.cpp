#include "cuda/host_pages.h"

#include <fstream>
#include <sstream>

#include "host/files.h"

namespace warpsan::cuda {
namespace {

using host::ProtectedPages;
using host::Range;

// Only then does opening a page restore its protection.
bool is_ordinary_data(Range bytes) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    Range mapping;
    char dash = 0;
    std::string rights;
    std::istringstream(line) >> std::hex >> mapping.begin >> dash >> mapping.end >> rights;
    if (mapping.overlaps(bytes) && !rights.starts_with("rw-")) return false;
  }
  return true;
}

}  // namespace

std::array<Range, 2> HostPages::Registration::edges() const {
  const Range inner = bytes.whole_pages();
  if (inner.is_empty()) return {bytes, {}};
  return {Range{bytes.begin, inner.begin}, Range{inner.end, bytes.end}};
}

void HostPages::add_allocation(Range bytes) {
  allocated_bounds_.widen(bytes.pages());
  if (holds_everything()) add_hold(kEverything, {0, bytes.begin, bytes, true});
}

void HostPages::add_registration(u64 allocation, Range bytes, std::function<void()> before_release) {
  registered_bounds_.widen(bytes.pages());
  open_registrations();
  registrations_[allocation] = {bytes, std::make_unique<host::Lifetime>(bytes, std::move(before_release)),
                                is_ordinary_data(bytes)};
  if (holds_everything()) add_hold(kEverything, {0, allocation, bytes, true});
}

void HostPages::remove(u64 allocation) {
  for (auto& [stream, holds] : holds_) {
    std::erase_if(holds, [&](const Hold& hold) {
      if (hold.allocation == allocation) apply(hold, false);
      return hold.allocation == allocation;
    });
  }
  snapshots_.clear();
  needs_snapshots_ = true;
  const auto registration = registrations_.find(allocation);
  if (registration == registrations_.end()) return;
  // The simulator still has memory that was freed before it was unregistered.
  registration->second.is_writable = false;
  if (!simulator_.find_allocation(allocation)) registrations_.erase(registration);
}

void HostPages::apply(const Hold& hold, bool adds) {
  const auto kind = hold.writes ? ProtectedPages::Hold::kWriter : ProtectedPages::Hold::kReader;
  const auto change = [&](ProtectedPages& pages, Range bytes) {
    adds ? pages.add(bytes, kind) : pages.remove(bytes, kind);
  };
  openings_ += adds ? 0 : 1;
  if (hold.writes && hold.count != 0) writers_[hold.allocation] += adds ? 1 : -1;
  if (const auto writers = writers_.find(hold.allocation);
      writers != writers_.end() && writers->second == 0) {
    writers_.erase(writers);
    simulator_.host_memory().note_wait(hold.allocation);
  }

  const auto found = registrations_.find(hold.allocation);
  if (found == registrations_.end()) {
    allocated_bounds_.widen(hold.bytes.pages());  // a `__managed__` variable has not been added
    return change(allocated_, hold.bytes);
  }
  Registration& registration = found->second;
  registration.holds += adds ? 1 : -1;
  needs_snapshots_ = true;
  change(registered_, hold.bytes.within(registration.bytes.whole_pages()));
  // A thread cannot take a signal on a protected stack.
  if (registration.lifetime->is_on_stack()) return;
  for (const Range edge : registration.edges()) {
    change(edges_, hold.bytes.within(edge));
    has_new_edges_ |= adds && hold.bytes.overlaps(edge);
  }
}

void HostPages::add_hold(u32 stream, const Hold& hold) {
  const auto registration = registrations_.find(hold.allocation);
  if (registration != registrations_.end() && !registration->second.is_writable) return;
  std::deque<Hold>& holds = holds_[stream];
  apply(hold, true);
  // A loop's launches would otherwise pile up. A later one covers the same bytes for longer.
  constexpr size_t kMostCompared = 8;
  const auto recent = holds.end() - static_cast<s64>(std::min(holds.size(), kMostCompared));
  const auto covered = std::find_if(recent, holds.end(), [&](const Hold& other) {
    return other.writes == hold.writes && hold.bytes.contains(other.bytes) && other.count <= hold.count;
  });
  if (covered != holds.end()) {
    apply(*covered, false);
    holds.erase(covered);
  }
  holds.insert(std::ranges::upper_bound(holds, hold.count, {}, &Hold::count), hold);
}

void HostPages::hold_new(const order::StreamClock& known) {
  for (const order::HostFootprint& footprint : simulator_.host_memory().take_footprints()) {
    const std::optional<run::Allocation> allocation = simulator_.find_allocation(footprint.address);
    if (!allocation) continue;
    if (!known.includes(footprint.end)) {
      add_hold(footprint.end.stream, {footprint.end.count, allocation->address,
                                      Range::of(footprint.address, footprint.size), footprint.writes});
    } else if (footprint.writes && !writers_.contains(allocation->address)) {
      simulator_.host_memory().note_wait(allocation->address);
    }
  }
}

void HostPages::release(const order::StreamClock& known) {
  for (auto& [stream, holds] : holds_) {
    for (; stream != kEverything && !holds.empty() && known.includes({stream, holds.front().count});
         holds.pop_front())
      apply(holds.front(), false);
  }
  std::erase_if(holds_, [](const auto& entry) { return entry.first != kEverything && entry.second.empty(); });
}

void HostPages::hold_everything(bool holds) {
  if (holds == holds_everything()) return;
  if (holds) {
    holds_[kEverything];
    for (const run::Allocation& each : simulator_.host_memory().allocations())
      add_hold(kEverything, {0, each.address, Range::of(each.address, each.size), true});
    return;
  }
  for (const Hold& hold : holds_[kEverything]) apply(hold, false);
  holds_.erase(kEverything);
}

void HostPages::release_all() {
  simulator_.host_memory().take_footprints();
  for (const auto& [stream, holds] : holds_) {
    for (const Hold& hold : holds) apply(hold, false);
  }
  holds_.clear();
}

void HostPages::exempt(Range bytes, bool is_exempt) {
  ++openings_;
  for (ProtectedPages* pages : {&allocated_, &registered_, &edges_})
    is_exempt ? pages->add(bytes, ProtectedPages::Hold::kExemption)
              : pages->remove(bytes, ProtectedPages::Hold::kExemption);
}

void HostPages::open(u64 address) {
  ++openings_;
  // The thread may be inside `malloc`, so this must not allocate.
  if (is_edge(address)) {
    opened_edges_[opened_edge_count_++ % opened_edges_.size()] = Range::page_at(address).begin;
    return;
  }
  for (ProtectedPages* pages : {&allocated_, &registered_}) pages->open(address);
}

void HostPages::open_edges() {
  for (; protected_edge_count_ > 0; --protected_edge_count_)
    host::unprotect(protected_edges_[protected_edge_count_ - 1].first);
}

void HostPages::open_registrations() {
  if (registered_.is_suspended()) return;
  ++openings_;
  registered_.suspend();
  has_protected_registrations_ = false;
}

void HostPages::protect_again(bool includes_registrations) {
  const bool was_open = is_open_for_now_.exchange(false);
  if (was_open) allocated_.resume();
  if (!includes_registrations || registrations_.empty()) {
    snapshots_.clear();
    needs_snapshots_ = true;
    return open_registrations();
  }
  if (needs_snapshots_) take_snapshots();
  if (has_new_edges_) {
    opened_edge_count_ = 0;
    edges_.for_each_protected([&](Range pages, int /*protection*/) {
      for (u64 page = pages.begin; page < pages.end; page += host::kPageBytes) {
        if (!host::empty_file_buffers(Range::page_at(page))) open(page);
      }
    });
    has_new_edges_ = false;
  }
  has_protected_registrations_ = !registered_.is_empty() || !edges_.is_empty();
  if (was_open || registered_.is_suspended()) registered_.resume();

  // The list of edges may itself lie in one.
  const std::span opened(opened_edges_.data(), std::min(opened_edge_count_, opened_edges_.size()));
  edges_.for_each_protected([&](Range pages, int protection) {
    for (u64 page = pages.begin; page < pages.end; page += host::kPageBytes) {
      if (protected_edge_count_ < protected_edges_.size() && std::ranges::count(opened, page) == 0)
        protected_edges_[protected_edge_count_++] = {Range::page_at(page), protection};
    }
  });
  for (const auto& [page, protection] : std::span(protected_edges_.data(), protected_edge_count_))
    host::protect(page, protection);
}

bool HostPages::open_for_now(Range bytes) {
  bool was_protected = false;
  for (u64 page = bytes.pages().begin; page < bytes.end; page += host::kPageBytes) {
    const bool is_protected_edge =
        std::ranges::count(std::span(protected_edges_.data(), protected_edge_count_), Range::page_at(page),
                           &std::pair<Range, int>::first) != 0;
    if (!is_protected_edge && !allocated_.forbids(page, true) && !registered_.forbids(page, true)) continue;
    host::unprotect(Range::page_at(page));
    was_protected = is_open_for_now_ = true;
  }
  return was_protected;
}

void HostPages::open_for_good() {
  open_edges();
  registered_.suspend();
  allocated_.suspend();
}

bool HostPages::forbids(u64 address, bool writes) const {
  return allocated_.forbids(address, writes) || registered_.forbids(address, writes) ||
         edges_.forbids(address, writes);
}

bool HostPages::is_registered(u64 address) const {
  const auto after = registrations_.upper_bound(address);
  return after != registrations_.begin() && std::prev(after)->second.bytes.contains(Range::of(address, 1));
}

void HostPages::for_each_part(Range bytes,
                              const std::function<void(Range part, u64 allocation)>& visit) const {
  auto registration = registrations_.upper_bound(bytes.begin);
  if (registration != registrations_.begin()) --registration;
  for (; registration != registrations_.end() && registration->first < bytes.end; ++registration) {
    const Range part = bytes.within(registration->second.bytes);
    if (!part.is_empty() && registration->second.is_writable) visit(part, registration->first);
  }
  const std::optional<run::Allocation> allocation = simulator_.find_allocation(bytes.begin);
  if (allocation && allocation->kind != run::MemoryKind::kDevice &&
      !registrations_.contains(allocation->address))
    visit(bytes.within(Range::of(allocation->address, allocation->size)), allocation->address);
}

void HostPages::for_each_registration(const std::function<void(u64 allocation)>& visit) const {
  for (const auto& [allocation, registration] : registrations_) visit(allocation);
}

u8* HostPages::reach(Range bytes) {
  const u64 page = bytes.pages().begin;
  const std::optional<run::Allocation> allocation = simulator_.find_allocation(page);
  if (!allocation || allocation->kind == run::MemoryKind::kDevice ||
      registrations_.contains(allocation->address)) {
    open_for_now(bytes);
    return bytes.data();
  }
  return simulator_.host_memory().device_view(page) + (bytes.begin - page);
}

void HostPages::take_snapshots() {
  snapshots_.clear();
  for (const auto& [allocation, registration] : registrations_) {
    for (const Range edge : registration.edges()) {
      if (registration.holds != 0 && !edge.is_empty())
        snapshots_.push_back({edge, {edge.data(), edge.data() + edge.size()}});
    }
  }
  needs_snapshots_ = false;
}

void HostPages::for_each_unseen_write(const std::function<void(Range bytes)>& visit) {
  for (const auto& [bytes, values] : std::exchange(snapshots_, {})) {
    const auto has_changed = [&edge = bytes, &old = values](u64 index) {
      return edge.data()[index] != old[index];
    };
    for (u64 begin = 0, end = 0; begin < bytes.size(); begin = end + 1) {
      for (end = begin; end < bytes.size() && has_changed(end);) ++end;
      if (end != begin) visit({bytes.begin + begin, bytes.begin + end});
    }
  }
  needs_snapshots_ = true;
}

void HostPages::note_seen_write(Range bytes) {
  for (auto& [edge, values] : snapshots_) {
    const Range part = bytes.within(edge);
    if (!part.is_empty())
      std::copy_n(part.data(), part.size(), values.begin() + static_cast<s64>(part.begin - edge.begin));
  }
}

}  // namespace warpsan::cuda
