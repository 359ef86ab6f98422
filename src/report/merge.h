// Makes one report of saved ones.
#pragma once

#include <span>
#include <string>

#include "report/report.h"

namespace warpsan::report {

// Shards are united into their run, and other runs stand side by side. A file that cannot be read, and a
// shard that is missing, repeated or of another run, becomes a gap. The files' order makes no difference.
Report merge_reports(std::span<const std::string> files);

}  // namespace warpsan::report
