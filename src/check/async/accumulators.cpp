#include "check/async/accumulators.h"

#include "check/cause/explanation.h"

namespace warpsan::check {

void check_accumulator(const LaunchInfo& launch, const Where& where, const lower::Async& touch,
                       const Groups& groups, Findings& findings) {
  const Groups::Products& products = groups.products(where.warp);
  const auto latest = products.latest.find(touch.number);
  if (latest == products.latest.end() || products.commits < touch.field) return;
  const Groups::Products::Issue issue{latest->second.where,
                                      std::min(latest->second.group, products.commits - touch.field)};
  if (issue.group < products.ended) return;
  findings.add({Checker::kRace, launch.op(issue.where.pc), launch.op(where.pc)}, lane_count(where.lanes),
               [&] {
                 Explanation explanation;
                 explain_pending_product(launch, issue, products, where.pc, explanation);
                 return Diagnosis{Kind::kDataRace, Severity::kError, &launch,
                                  fault::EarlyAccumulatorRead{where, issue.where, explanation.causes},
                                  explanation.repairs};
               });
}

}  // namespace warpsan::check
