#include "run/host_memory.h"

#include "run/checked_device.h"

namespace warpsan::run {

// Visits each part of the range, up to the end of its allocation.
template <typename Visit>
void HostMemory::for_each_region(u64 address, u64 size, const Visit& visit) {
  machine::GlobalMemory& memory = device_.machine.memory;
  const machine::Region* const first = memory.region_at(address);
  for (u64 done = 0; first != nullptr && done < size;) {
    machine::Region* const region = memory.region_at(address + done);
    if (region == nullptr || region->object != first->object) return;
    const u32 offset = address + done - region->address;
    const u32 bytes = std::min<u64>(size - done, region->size - offset);
    visit(*region, check::Span{offset, offset + bytes}, done);
    done += bytes;
  }
}

void HostMemory::call_before_work(std::function<void()> function) {
  device_.before_work = std::move(function);
}

std::vector<order::HostFootprint> HostMemory::take_footprints() {
  return device_.host_races.take_footprints();
}

bool HostMemory::has_running_launch() const { return !device_.machine.grids.empty(); }

std::vector<Allocation> HostMemory::allocations() const {
  std::vector<Allocation> found;
  device_.machine.memory.for_each_region([&](const machine::Region& region) {
    const machine::Object& object = *region.object;
    if (region.host_can_reach() && region.address == object.address)
      found.push_back({object.address, object.size});
  });
  return found;
}

u8* HostMemory::device_view(u64 address) {
  const machine::Region* const region = device_.machine.memory.region_at(address);
  return region->data + (address - region->address);
}

bool HostMemory::is_clear(const order::Operation& operation, const HostAccess& access) {
  bool is_clear = true;
  for_each_region(
      access.address, access.size, [&](machine::Region& region, check::Span span, u64 /*position*/) {
        is_clear = is_clear && device_.host_races.is_clear({operation, region, span},
                                                           access.kind != HostAccess::Kind::kRead);
      });
  return is_clear;
}

bool HostMemory::check(const order::Operation& operation, const HostAccess& access) {
  check::HostRaces& races = device_.host_races;
  bool is_error = false;
  for_each_region(access.address, access.size, [&](machine::Region& region, check::Span span, u64 position) {
    const check::HostAccess part{operation, region, span, access.is_remembered};
    u8* const bytes = access.bytes != nullptr ? access.bytes + position : nullptr;
    switch (access.kind) {
      case HostAccess::Kind::kRead:
        is_error |= races.read(part, bytes);
        break;
      case HostAccess::Kind::kWrite:
        is_error |= races.write(part, bytes);
        break;
      case HostAccess::Kind::kAtomic:
        is_error |= races.update_atomically(part, bytes);
        break;
    }
  });
  device_.findings.send_counts();
  return is_error;
}

void HostMemory::note_wait(u64 allocation) {
  for_each_region(allocation, ~u64{0}, [&](machine::Region& region, check::Span /*span*/, u64 /*position*/) {
    device_.host_races.note_wait(region);
  });
}

void HostMemory::acquire_all(const order::Operation& operation, u64 allocation) {
  for_each_region(allocation, ~u64{0}, [&](machine::Region& region, check::Span /*span*/, u64 /*position*/) {
    device_.host_races.acquire_all(operation, region);
  });
}

order::HostStack HostMemory::release_of(u64 address) const {
  return device_.machine.memory.object_near(address)->freed_at;
}

void HostMemory::report_gone(const order::Operation& copy, bool writes, const order::HostStack& release) {
  device_.findings.add({.checker = check::Checker::kInvalidAccess, .serial = ++gone_count_}, 1, [&] {
    return report::Diagnosis{report::Kind::kInvalidAccess,
                             report::Severity::kError,
                             nullptr,
                             report::fault::HostMemoryGone{&copy, writes, release},
                             {report::repair::ChangeLaunch::kKeepHostMemory}};
  });
  device_.findings.send_counts();
}

}  // namespace warpsan::run
