#include "check/race/host_races.h"

#include <bit>
#include <cstring>

namespace warpsan::check {
namespace {

// The widest access that can be to a flag.
constexpr u32 kWidestFlag = 8;

template <typename Visit>
void for_each_word_address(const HostAccess& access, const Visit& visit) {
  for (u32 word = access.span.first_word(); word < access.span.end_word(); ++word)
    visit(access.region.address + u64{4} * word);
}

}  // namespace

void HostRaces::note_launch(const OperationRecord& launch) {
  for (const std::weak_ptr<Shadow*>& handle : std::exchange(detector_.touched_host_memory_, {})) {
    const std::shared_ptr<Shadow*> shadow = handle.lock();
    if (shadow == nullptr) continue;
    (*shadow)->awaits_listing = true;
    for (const bool writes : {false, true}) {
      const Span span = (*shadow)->bounds_since(launch.start, writes);
      if (span.is_empty()) continue;
      note_range(launch.operation, (*shadow)->region(), span, writes);
      launches_ += launch.start != last_launch_ ? 1 : 0;
      last_launch_ = launch.start;
    }
  }
}

void HostRaces::note_range(const Operation& operation, const machine::Region& region, Span span,
                           bool writes) {
  if (region.host_can_reach())
    footprints_.push_back({operation.end(), region.address + span.begin, span.size(), writes});
}

const std::shared_ptr<OperationRecord>& HostRaces::record_of(const Operation& operation) {
  const bool goes_on = record_ != nullptr && record_->operation.end() == operation.end();
  if (goes_on && !has_acquired() && record_->operation.host_code == operation.host_code) return record_;
  if (detector_.is_due_for_sweep()) detector_.sweep();
  const std::shared_ptr<OperationRecord> before =
      std::exchange(record_, detector_.epochs_.begin(operation, std::nullopt));
  if (goes_on) {
    record_->known.join(before->known);
    record_->known.join(before->learnt);
  }
  return record_;
}

bool HostRaces::is_clear(const HostAccess& access, bool writes) {
  Shadow& shadow = detector_.shadow_of(access.region);
  const Viewpoint viewpoint = Viewpoint::host_call(*record_of(access.operation));
  return shadow.clears(detector_.global_view(), access.span, writes, viewpoint);
}

bool HostRaces::note_try(const HostAccess& access) {
  const Try now{launches_, WordValue::in(access.region, access.span.first_word()).bits};
  const auto [entry, is_first] =
      tries_.try_emplace({access.region.address + access.span.begin, access.operation.host_code}, now);
  const Try before = std::exchange(entry->second, now);
  if (!is_first && (before.launches == now.launches || before.bits == now.bits))
    for_each_word_address(access, [&](u64 word) { detector_.reporter_.note_host_poll(word); });
  return is_first;
}

bool HostRaces::put_earlier_values(const HostAccess& access, u8* seen) {
  bool differs = false;
  for (u32 offset = access.span.begin; offset < access.span.end; ++offset) {
    const std::optional<u32> bits = access.region.earlier_values->of(offset / 4);
    const u8 byte = bits ? *bits >> 8 * (offset % 4) : access.region.data[offset];
    differs |= byte != access.region.data[offset];
    if (seen != nullptr) seen[offset - access.span.begin] = byte;
  }
  return differs;
}

void HostRaces::forget_earlier_values(const HostAccess& access, const u8* incoming) {
  machine::EarlierValues& earlier = *access.region.earlier_values;
  for (u32 word = access.span.first_word(); word < access.span.end_word(); ++word) {
    const std::optional<u32> bits = earlier.of(word);
    if (!bits) continue;
    auto bytes = std::bit_cast<std::array<u8, 4>>(*bits);
    bool has_news = false;
    for (u32 offset = 4 * word; offset < 4 * word + 4; ++offset) {
      if (offset < access.span.begin || offset >= access.span.end) {
        has_news |= bytes[offset % 4] != access.region.data[offset];
      } else {
        bytes[offset % 4] =
            incoming != nullptr ? incoming[offset - access.span.begin] : access.region.data[offset];
      }
    }
    earlier.replace(word, has_news ? std::optional(std::bit_cast<u32>(bytes)) : std::nullopt);
  }
}

bool HostRaces::read(const HostAccess& access, u8* seen) {
  RaceReporter& reporter = detector_.reporter_;
  const bool may_poll = seen != nullptr && access.span.size() <= kWidestFlag;
  const bool has_news = put_earlier_values(access, nullptr);
  const bool is_first_try = may_poll && (has_news || access.is_remembered) && note_try(access);

  // Strong writes that have left the bytes as they were can do no harm.
  reporter.begin_host_access(!has_news);
  detector_.read(record_of(access.operation), access.region, access.span);
  const RaceReporter::HostOutcome outcome = reporter.end_host_access();
  if (outcome.is_unpolled && is_first_try) put_earlier_values(access, seen);
  // A poll for a value that the word already had would not wait on a GPU.
  if (may_poll && has_news && !outcome.is_unpolled) {
    acquire(access.region, access.span);
    forget_earlier_values(access);
  }
  return outcome.is_error;
}

bool HostRaces::write(const HostAccess& access, const u8* incoming) {
  const u64 address = access.region.address;
  tries_.erase(tries_.lower_bound({address + access.span.begin, 0}),
               tries_.lower_bound({address + access.span.end, 0}));
  detector_.reporter_.begin_host_access(false);
  if (incoming != nullptr) {
    detector_.write(record_of(access.operation), access.region, access.span, {.bytes = incoming});
  } else {
    detector_.write_unknown(record_of(access.operation), access.region, access.span,
                            lower::Access::Kind::kStore);
  }
  forget_earlier_values(access, incoming);
  release(access);
  return detector_.reporter_.end_host_access().is_error;
}

// A later read has to see the host's own update, even where it does not yet see the kernel's.
void HostRaces::update_earlier_values(const HostAccess& access, const u8* sum) {
  const Span span = access.span;
  const bool adds_to_words = sum != nullptr && span.begin % 4 == 0 && span.size() % 4 == 0;
  u64 earlier = 0;
  if (adds_to_words) {
    u64 before = 0;
    u64 after = 0;
    std::memcpy(&before, access.region.data + span.begin, span.size());
    std::memcpy(&after, sum, span.size());
    put_earlier_values(access, reinterpret_cast<u8*>(&earlier));
    earlier += after - before;
  }
  for (u32 word = span.first_word(); word < span.end_word(); ++word, earlier >>= 32)
    access.region.earlier_values->replace(word, adds_to_words ? std::optional<u32>(earlier) : std::nullopt);
}

bool HostRaces::update_atomically(const HostAccess& access, const u8* sum) {
  for_each_word_address(access, [&](u64 word) { detector_.reporter_.note_host_update(word); });
  update_earlier_values(access, sum);
  detector_.reporter_.begin_host_access(false);
  detector_.write_unknown(record_of(access.operation), access.region, access.span,
                          lower::Access::Kind::kAtomic);
  acquire(access.region, access.span);
  release(access);
  return detector_.reporter_.end_host_access().is_error;
}

void HostRaces::acquire(machine::Region& region, Span span) {
  const SyncClocks& published = detector_.shadow_of(region).sync_clocks();
  order::Clock learnt = record_->known;
  for (auto word = published.lower_bound(span.begin); word != published.end() && word->first < span.end;
       ++word) {
    // Where two clocks agree, a join keeps the nodes of the second.
    order::Clock news = word->second.released_to_all();
    news.join(learnt);
    learnt = news;
  }
  if (!learnt.is_copy_of(record_->known)) record_->learnt = learnt;
}

// The host's stores are seen in their order, so each releases all that came before it.
void HostRaces::release(const HostAccess& access) {
  if (!access.is_remembered || access.span.size() > kWidestFlag) return;
  order::Clock clock = has_acquired() ? record_->learnt : record_->known;
  clock.raise(OperationRecord::stream_agent(access.operation.stream), access.operation.end().count);
  SyncClocks& published = detector_.shadow_of(access.region).sync_clocks();
  for (u32 offset = access.span.begin; offset < access.span.end; offset += 4)
    published[offset].release_to_all(clock);
}

void HostRaces::note_wait(machine::Region& region) {
  region.earlier_values->forget();
  detector_.reporter_.note_host_wait(region);
  tries_.erase(tries_.lower_bound({region.address, 0}),
               tries_.lower_bound({region.address + region.size, 0}));
}

void HostRaces::acquire_all(const Operation& operation, machine::Region& region) {
  record_of(operation);
  acquire(region, {0, region.size});
}

}  // namespace warpsan::check
