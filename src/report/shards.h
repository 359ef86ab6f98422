// The reports that `--shard` makes of one run, and how they become one again.
#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace warpsan::report {

// Respells a shard's paths as they would be had it run in `folder`, in another checkout of the same tree.
void move_to_folder(Report& shard, const std::filesystem::path& folder);

// Why two shards cannot be of one run, as in "its `--seed` differs"; empty if they can.
std::string difference_between(const Report& shard, const Report& other);

// What one machine would have reported for the schedules of all these shards, of which none is repeated.
Report unite_shards(std::vector<Report> shards);

}  // namespace warpsan::report
