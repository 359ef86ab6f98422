#include "order/stream_records.h"

#include <algorithm>

namespace warpsan::order {

void StreamRecords::add(std::shared_ptr<OperationRecord> record) {
  starts_.push_back({record->operation.index, record->start});
  records_.push_back(std::move(record));
}

void StreamRecords::inform(OperationRecord& later, u32 stream) const {
  const u64 preceding = later.operation.past.at(stream);
  const auto unordered = std::ranges::lower_bound(starts_, preceding, {}, &Start::index);
  if (unordered != starts_.end()) later.watermark = std::min(later.watermark, unordered->time);
  if (unordered == starts_.begin()) return;

  const auto after = std::ranges::partition_point(
      records_, [&](const auto& record) { return record->operation.index < preceding; });
  if (after != records_.begin()) {
    const OperationRecord& before = **std::prev(after);
    later.known.join(before.known);
    later.known.join(before.learnt);
  }
  later.known.raise(OperationRecord::stream_agent(stream), std::prev(unordered)->index + 1);
}

void StreamRecords::settle(u64 count, Clock& known_to_host) {
  while (!starts_.empty() && starts_.front().index < count) starts_.pop_front();
  for (; !records_.empty() && records_.front()->operation.index < count; records_.pop_front()) {
    records_.front()->is_settled = true;
    known_to_host.join(records_.front()->learnt);
  }
}

void StreamRecords::forget_unused() {
  std::erase_if(records_, [](const std::shared_ptr<OperationRecord>& record) {
    return record.use_count() == 1 && (record->learnt.is_empty() || record->learnt.is_copy_of(record->known));
  });
}

}  // namespace warpsan::order
