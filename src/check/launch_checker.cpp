#include "check/launch_checker.h"

#include "check/async/async_checker.h"
#include "check/hang/hangs.h"
#include "check/invalid_access.h"
#include "check/masks.h"
#include "check/undefined.h"
#include "order/fences.h"

namespace warpsan::check {

LaunchChecker::LaunchChecker(RaceDetector& detector, Findings& findings, const Operation& operation,
                             LaunchInfo launch)
    : LaunchChecker(detector, findings, detector.epochs().begin(operation, std::move(launch)), nullptr) {}

LaunchChecker::LaunchChecker(RaceDetector& detector, Findings& findings,
                             std::shared_ptr<OperationRecord> record, RaceReporter* reporter)
    : findings_(findings),
      record_(std::move(record)),
      launch_(*record_->launch),
      races_(detector, record_, reporter),
      departures_(launch_),
      barriers_(launch_, departures_, findings) {
  if (AsyncChecker::is_needed_for(launch_))
    async_ = std::make_unique<AsyncChecker>(launch_, races_, departures_, findings);
}

LaunchChecker::~LaunchChecker() = default;

machine::AsyncObserver* LaunchChecker::async() { return async_.get(); }

void LaunchChecker::show_async_checker(const machine::AccessEvent& event) { async_->accessed(event); }

void LaunchChecker::block_started(u32 block_slot, u64 block) {
  races_.block_started(block_slot, block);
  departures_.block_started(block_slot);
  barriers_.block_started(block_slot);
  if (async_ != nullptr) async_->block_started(block_slot);
}

void LaunchChecker::block_finished(u32 block_slot) {
  races_.block_finished(block_slot);
  barriers_.block_finished(block_slot);
  if (async_ != nullptr) async_->block_finished(block_slot);
}

void LaunchChecker::exited(const Where& where) {
  if (async_ != nullptr) async_->exited(where);
  order::on_exit(races_.block(where.block_slot), where);
  departures_.exited(where);
}

void LaunchChecker::accessed(const machine::AccessEvent& event) {
  preview(event);
  locks_.accessed(event);
  races_.accessed(event);
}

void LaunchChecker::accessed_invalidly(const machine::InvalidAccess& event) {
  report_invalid_access(launch_, event, findings_);
}

void LaunchChecker::used_undefined(const machine::UndefinedUse& event) {
  report_undefined_use(launch_, event, findings_);
}

void LaunchChecker::fenced(const Where& where, lower::Fence fence) {
  order::on_fence(races_.block(where.block_slot), where, fence);
  if (async_ != nullptr && fence.releases && fence.scope == lower::Scope::kGpu) async_->released(where);
}

void LaunchChecker::on_dependency(const Where& where, lower::DependencyAction action) {
  order::GridDependency* const dependency = races_.dependency();
  if (dependency == nullptr) return;
  BlockOrder& order = races_.block(where.block_slot);
  action == lower::DependencyAction::kWait ? dependency->waited(order, where)
                                           : dependency->triggered(order, where);
}

void LaunchChecker::on_collective(const machine::CollectiveEvent& event) {
  if (event.named != event.where.lanes) check_mask(launch_, event, departures_, findings_);
  if (async_ != nullptr && event.collective.kind == lower::Collective::Kind::kMatrix)
    async_->met_for_matrix(event.where);
  order::on_collective(races_.block(event.where.block_slot), event.where,
                       event.collective.kind == lower::Collective::Kind::kSyncWarp);
}

void LaunchChecker::on_diverge(const Where& where) {
  order::ran_together(races_.block(where.block_slot), where);
}

void LaunchChecker::split_barrier(const Where& where, LaneMask absent) { barriers_.split(where, absent); }

void LaunchChecker::arrived(const machine::BarrierArrival& event) {
  BlockOrder& order = races_.block(event.where.block_slot);
  barriers_.arrived(event, order);
  departures_.reached_barrier(event.where);
  races_.barriers(event.where.block_slot).arrive(order, event);
}

void LaunchChecker::barrier_completed(u32 block_slot, u32 id) {
  barriers_.completed(block_slot, id);
  races_.barriers(block_slot).complete(races_.block(block_slot), id);
}

void LaunchChecker::waited(const machine::FragileWait& event) {
  report_fragile_wait(launch_, event, findings_);
}

}  // namespace warpsan::check
