#include "rig.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "lower/lower.h"

namespace warpsan::testing {

Verdicts Verdicts::without_needless_notes() const {
  Verdicts verdicts = *this;
  std::erase_if(verdicts.notes, [&](LinePair lines) { return errors.contains(lines); });
  return verdicts;
}

std::string Verdicts::text() const { return fmt::format("errors {}, notes {}", errors, notes); }

void Rig::finding(u32 id, const report::Finding& finding) {
  if (finding.kind != report::Kind::kDataRace) return;
  races_[id] = {std::minmax(finding.sites.front().ptx_line, finding.sites.back().ptx_line), finding.severity};
}

void Rig::gap(const report::Gap& gap) { ADD_FAILURE() << gap.message; }

Verdicts Rig::verdicts() const {
  Verdicts verdicts;
  for (const auto& [id, race] : races_)
    (race.second == report::Severity::kError ? verdicts.errors : verdicts.notes).insert(race.first);
  return verdicts.without_needless_notes();
}

u64 Rig::allocate(u64 bytes) {
  return device_.machine.memory
      .allocate({.kind = machine::Object::Kind::kVariable, .size = bytes, .name = "array"})
      .address;
}

order::Operation Rig::enqueue(u32 stream) {
  order::StreamClock& past = pasts_[stream];
  past.join(host_);
  order::Operation operation{.stream = stream, .index = past.at(stream), .past = past};
  past.raise(stream, operation.index + 1);
  return operation;
}

void Rig::host_waits_for(std::span<const u32> streams) {
  for (const u32 stream : streams) host_.join(pasts_[stream]);
  device_.settle(host_);
}

check::LaunchChecker Rig::checker_for(const order::Operation& operation, const lower::Program& program,
                                      Geometry geometry, std::vector<u8> parameters) {
  return {device_.races,
          device_.findings,
          operation,
          {.program = &program,
           .grid = {geometry.blocks, 1, 1},
           .block = {geometry.threads, 1, 1},
           .cluster = {geometry.cluster, 1, 1},
           .parameters = std::move(parameters),
           .is_lockstep = device_.machine.settings.model == Model::kLockstep}};
}

machine::LaunchConfig Rig::config_for(const lower::Program& program, Geometry geometry) {
  machine::LaunchConfig config{&program, {geometry.blocks, 1, 1}, {geometry.threads, 1, 1}};
  if (geometry.cluster > 1) config.cluster = Dim3{geometry.cluster, 1, 1};
  return config;
}

bool Rig::run(machine::Grid& grid, check::LaunchChecker& checker) {
  machine::Grid::State state = grid.run();
  while (state == machine::Grid::State::kYielded) state = grid.run();
  checker.finish();
  return state == machine::Grid::State::kFinished;
}

lower::Program lower_kernel(const ptx::Module& module, const std::string& name, VectorTarget target) {
  lower::Program program = lower::lower(module, *module.find_function(name), {}, target).value();
  for (const std::string& message : program.messages) ADD_FAILURE() << message;
  return program;
}

}  // namespace warpsan::testing
