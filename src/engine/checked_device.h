// The machine with its checkers, and the copies and memsets that both have to know of.
#pragma once

#include "check/findings.h"
#include "check/race/detector.h"
#include "engine/simulator.h"
#include "machine/state.h"

namespace warpsan::engine {

class CheckedDevice {
 public:
  CheckedDevice(const Settings& settings, diag::Sink& reports)
      : sink(reports), machine(settings), findings(reports), races(findings, settings) {}

  diag::Sink& sink;
  machine::Device machine;
  check::Findings findings;
  check::RaceDetector races;
  bool has_used_lockstep = false;

  void copy(const check::Operation& operation, u64 to, u64 from, u64 size);
  void fill(const check::Operation& operation, u64 to, Filler value, u64 size);
  void claim(const check::Operation& operation, u64 address);
  void settle(const check::StreamClock& past);

 private:
  // The part of a range that lies in one region, or all of one in the host's ordinary memory.
  struct Piece {
    machine::Region* region = nullptr;
    u32 offset = 0;
    u64 size = 0;
    u8* bytes = nullptr;
  };

  Piece piece_at(u64 address, u64 size);
  const std::shared_ptr<check::OperationRecord>& record_of(const check::Operation& operation);
  void copy_piece(const std::shared_ptr<check::OperationRecord>& record, const Piece& to, const Piece& from,
                  u64 size);

  std::shared_ptr<check::OperationRecord> transfer_;  // the latest
  check::Time tidied_at_ = 0;
  u64 tidied_after_ = 0;  // this many instructions
};

}  // namespace warpsan::engine
