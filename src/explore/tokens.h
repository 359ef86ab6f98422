// Ties a schedule to its launch, in terms that do not depend on how the kernel was lowered.
#pragma once

#include "explore/subject.h"

namespace warpsan::explore {

// Leaves out the operands, where nvcc puts names that it derives from the source's path.
u64 hash_of_code(const lower::Program& program);
// Adds the launch's shape and the execution model.
u32 fingerprint_of(const order::LaunchInfo& launch, u64 code_hash);
// Stands for a finding by its kind, its severity and its lines. It is never 0, which stands for a gap.
u32 tag_of(const report::Finding& finding);

// In a token, a site is a line of PTX and which copy of it is meant.
std::string token_for(const Subject& subject, Schedule schedule, u32 expected, bool is_paired);
// Nothing if the program lacks one of the sites.
std::optional<Schedule> schedule_in(const Token& token, const lower::Program& program);

}  // namespace warpsan::explore
