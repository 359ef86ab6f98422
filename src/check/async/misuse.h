// The findings about mbarriers, clusters and the operands of copies that are neither races nor hangs.
#pragma once

#include "check/diagnosis.h"
#include "check/findings.h"
#include "check/vocabulary.h"

namespace warpsan::check {

class MisuseReport {
 public:
  MisuseReport(const LaunchInfo& launch, Findings& findings) : launch_(launch), findings_(findings) {}

  void machine_found(const machine::AsyncMisuse& event) const;
  // `has_run`: the set-up is known to have been executed, but not to be visible.
  void early_use(const machine::ByteRange& mbarrier, const Where& use, const Where& set_up,
                 bool has_run) const;
  void late_use(const machine::ByteRange& mbarrier, const Where& use, const Where& end) const;
  void live_access(const report::MemoryLocation& mbarrier, const Where& access, const Where& set_up,
                   bool writes) const;
  // `phase` is the one that it counted for.
  void overtaking_arrival(const machine::ByteRange& mbarrier, const Where& where, const Where& overtaken,
                          u32 phase) const;
  void early_arrival(const machine::ByteRange& mbarrier, const Where& where, u32 phase) const;
  void arrival_before_bytes(const machine::ByteRange& mbarrier, const Where& where, u32 phase) const;
  void early_bytes(const machine::ByteRange& mbarrier, const Where& where, u32 phase) const;
  void late_expectation(const machine::ByteRange& mbarrier, const Where& where) const;
  void narrow_arrival(const machine::ByteRange& mbarrier, const Where& where) const;
  void narrow_wait(const machine::ByteRange& mbarrier, const Where& where) const;
  void pending_at_exit(const AsyncOp& async_op) const;
  void lands_after_exit(const AsyncOp& async_op, const machine::Object& target, u64 owner) const;
  void partial_product(const Where& where, u32 absent) const;
  void outside_lifetime(const Where& where, const machine::Object& object, u64 owner, bool is_early) const;

 private:
  // It counts once for each of the lanes.
  void add(const report::Diagnosis& diagnosis, const Where& where, Pc other = lower::kNone) const {
    findings_.add(diagnosis, lane_count(where.lanes), where.pc, other);
  }

  const LaunchInfo& launch_;
  Findings& findings_;
};

}  // namespace warpsan::check
