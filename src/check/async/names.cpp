#include "check/async/names.h"

#include <fmt/format.h>

namespace warpsan::check {
namespace {

std::string_view prefix_of(lower::Queue queue) {
  constexpr std::array kPrefixes{"cp.async", "cp.async.bulk", "wgmma"};
  return kPrefixes[static_cast<size_t>(queue)];
}

}  // namespace

std::string mbarrier_name(const machine::Object& object, u64 offset) {
  return "the mbarrier at " + location_name(object, offset, nullptr);
}

std::string mbarrier_name(const machine::ByteRange& place) {
  return mbarrier_name(*place.region->object, place.begin);
}

std::string work_name(const lower::Async* copy) {
  using Kind = lower::Async::Kind;
  if (copy == nullptr) return "`wgmma`";
  if (copy->kind == Kind::kCopy) return "`cp.async`";
  if (copy->kind == Kind::kStore) return copy->reduces() ? "`red.async`" : "`st.async`";
  if (copy->kind == Kind::kReplace) return "`tensormap.replace`";
  return fmt::format("{} {}", copy->kind == Kind::kBulkCopy ? "bulk" : "tensor",
                     copy->reduces() ? "reduction" : "copy");
}

std::string wait_name(lower::Queue queue, u32 pending, bool frees_source_only) {
  return fmt::format("`{}.wait_group{} {}`", prefix_of(queue), frees_source_only ? ".read" : "", pending);
}

std::string wait_name(const lower::Async& wait) {
  return wait_name(wait.queue, wait.number, wait.frees_source_only);
}

std::string commit_name(lower::Queue queue) { return fmt::format("`{}.commit_group`", prefix_of(queue)); }

}  // namespace warpsan::check
