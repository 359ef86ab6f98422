// A checked device with a few streams, that takes kernels as PTX and keeps its race findings by PTX line.
#pragma once

#include <deque>
#include <set>

#include "ptx/syntax.h"
#include "run/checked_device.h"

namespace warpsan::testing {

// The PTX lines of two accesses, the lower first. A copy or a memset has line 0.
using LinePair = std::pair<u32, u32>;

struct Verdicts {
  std::set<LinePair> errors;
  std::set<LinePair> notes;

  // A note says nothing more of two lines that have an error.
  Verdicts without_needless_notes() const;
  std::string text() const;
  bool operator==(const Verdicts&) const = default;
};

struct Geometry {
  u32 blocks = 1;
  u32 threads = 32;
  u32 cluster = 1;
};

class Rig : private report::Sink {
 public:
  static constexpr u32 kStreams = 3;

  explicit Rig(const Settings& settings) : device_(settings, *this) {}

  run::CheckedDevice& device() { return device_; }
  Verdicts verdicts() const;

  // It starts as zeros.
  u64 allocate(u64 bytes);

  // The next operation of a stream.
  order::Operation enqueue(u32 stream);
  void make_wait(u32 stream, u32 awaited) { pasts_[stream].join(pasts_[awaited]); }
  void host_waits_for(std::span<const u32> streams);

  check::LaunchChecker checker_for(const order::Operation& operation, const lower::Program& program,
                                   Geometry geometry, std::vector<u8> parameters = {});
  static machine::LaunchConfig config_for(const lower::Program& program, Geometry geometry);
  // Returns whether it ended.
  static bool run(machine::Grid& grid, check::LaunchChecker& checker);

 private:
  void finding(u32 id, const report::Finding& finding) override;
  void count(u32 /*id*/, u64 /*count*/) override {}
  void unexplored(const std::string& /*message*/) override {}
  void gap(const report::Gap& gap) override;
  void totals(const report::Totals& /*totals*/) override {}
  void progress(const report::Progress& /*progress*/) override {}

  std::map<u32, std::pair<LinePair, report::Severity>> races_;  // by id
  run::CheckedDevice device_;
  std::array<order::StreamClock, kStreams> pasts_;
  order::StreamClock host_;
};

// Fails the test if it has anything that is not supported.
lower::Program lower_kernel(const ptx::Module& module, const std::string& name, VectorTarget target);

}  // namespace warpsan::testing
