// The words for asynchronous work.
#pragma once

#include "check/describe.h"
#include "machine/async/events.h"

namespace warpsan::check {

// "the mbarrier at shared `full`+8".
std::string mbarrier_name(const machine::Object& object, u64 offset);
std::string mbarrier_name(const machine::ByteRange& place);
// "`cp.async`", "tensor copy". A null one is a product.
std::string work_name(const lower::Async* copy);
// "`cp.async.wait_group 1`".
std::string wait_name(lower::Queue queue, u32 pending, bool frees_source_only = false);
std::string wait_name(const lower::Async& wait);
std::string commit_name(lower::Queue queue);

}  // namespace warpsan::check
