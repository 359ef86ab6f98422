#include "check/describe.h"

#include <fmt/format.h>

#include <cstring>
#include <filesystem>

namespace warpsan::check {
namespace {

using machine::Object;

std::string coordinates(Dim3 position) {
  return fmt::format("({},{},{})", position.x, position.y, position.z);
}

std::string file_and_line(const source::Frame& frame) {
  return fmt::format("{}:{}", std::filesystem::path(frame.file).filename().string(), frame.line);
}

std::string barrier_call(const lower::Op& op) {
  const auto barrier = op.as<lower::Barrier>();
  if (barrier.kind == lower::Barrier::Kind::kArrive) return "bar.arrive";
  const bool is_plain = barrier.aligned && !barrier.has_count && op.operands.sources[0] == lower::kZeroSlot;
  if (!is_plain)
    return fmt::format("{}.{}", barrier.aligned ? "bar" : "barrier", barrier.reduces() ? "red" : "sync");
  constexpr std::array kSuffixes{"", "", "_count", "_and", "_or"};
  return fmt::format("__syncthreads{}()", kSuffixes[static_cast<size_t>(barrier.kind)]);
}

std::string collective_call(lower::Collective collective, const lower::Origin& origin) {
  if (collective.kind == lower::Collective::Kind::kMatrix) return origin.instruction->opcode;
  if (collective.kind == lower::Collective::Kind::kSyncWarp) return "__syncwarp()";
  if (collective.kind == lower::Collective::Kind::kElect) return "elect.sync";
  constexpr std::array kNames{"",          "shfl_up",    "shfl_down",  "shfl_xor",   "shfl",
                              "all",       "any",        "uni",        "ballot",     "match_any",
                              "match_all", "reduce_add", "reduce_min", "reduce_max", "reduce_and",
                              "reduce_or", "reduce_xor"};
  return fmt::format("__{}{}()", kNames[static_cast<size_t>(collective.kind)],
                     collective.has_mask ? "_sync" : "");
}

}  // namespace

std::string lanes_name(LaneMask lanes) {
  std::vector<std::string> runs;
  for (LaneMask rest = lanes; rest != 0;) {
    const u32 first = first_lane(rest);
    const u32 end = first + std::countr_one(rest >> first);
    runs.push_back(end == first + 1 ? fmt::format("{}", first) : fmt::format("{}-{}", first, end - 1));
    rest &= ~low_bits(end);
  }
  constexpr size_t kMostRuns = 4;
  if (runs.size() > kMostRuns) return fmt::format("lanes {:#010x}", lanes);
  return fmt::format("{} {}", lane_count(lanes) == 1 ? "lane" : "lanes", fmt::join(runs, ", "));
}

std::string counted(u64 count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string object_name(const Object& object, const LaunchInfo* launch) {
  if (object.kind == Object::Kind::kShared) return fmt::format("shared `{}`", object.name);
  if (object.kind == Object::Kind::kParameters) return "the kernel's parameters";
  if (!object.is_allocation()) return fmt::format("`{}`", object.name);
  const u32 argument = launch == nullptr ? 0 : launch->argument_for(object);
  return argument == 0 ? fmt::format("an allocation of {}", counted(object.size, "byte"))
                       : fmt::format("argument {}", argument);
}

std::string location_name(const Object& object, u64 offset, const LaunchInfo* launch) {
  const std::string name = object_name(object, launch);
  if (!name.ends_with('`')) return fmt::format("byte {} of {}", offset, name);
  return object.size <= 8 && offset == 0 ? name : fmt::format("{}+{}", name, offset);
}

std::string call_name(const std::string& call) {
  return call.find(' ') == std::string::npos ? fmt::format("`{}`", call) : call;
}

std::string host_line(const HostStack& stack) {
  const source::Stack frames = stack ? stack() : source::Stack{};
  const source::Frame* frame = source::user_frame(frames);
  return frame == nullptr ? "" : file_and_line(*frame);
}

void note_allocation(report::Finding& finding, const Object& object, const LaunchInfo* launch) {
  if (!object.is_allocation()) return;
  const std::string line = host_line(object.allocated_at);
  const std::string source = fmt::format("{}{}{}", call_name(object.name), line.empty() ? "" : " at ", line);
  const u32 argument = launch == nullptr ? 0 : launch->argument_for(object);
  finding.notes.push_back(argument == 0 ? fmt::format("the allocation comes from {}", source)
                                        : fmt::format("argument {} points into {} from {}", argument,
                                                      counted(object.size, "byte"), source));
}

std::string type_name(const lower::Access& access) {
  if (access.kind == lower::Access::Kind::kAtomic) return "atomic";
  return access.kind == lower::Access::Kind::kLoad ? "read" : "write";
}

source::Access access_record(std::string type, u64 bytes, const Object& object, s64 offset,
                             const LaunchInfo* launch) {
  std::string space = "global";
  if (object.kind == Object::Kind::kShared) space = "shared";
  if (object.kind == Object::Kind::kConstant) space = "const";
  if (object.kind == Object::Kind::kParameters) space = "param";
  return {std::move(type), std::move(space), bytes, object_name(object, launch), offset};
}

source::SourceLocation host_call_site(const Operation& operation, std::string label) {
  return {.label = std::move(label),
          .host_stack = operation.host_stack ? operation.host_stack() : source::Stack{}};
}

}  // namespace warpsan::check

namespace warpsan::order {

using namespace check;

std::string LaunchInfo::thread_name(u32 thread) const {
  return "thread " + coordinates(block.position_of(thread));
}

std::string LaunchInfo::block_name(u64 index) const {
  return "block " + coordinates(grid.position_of(index));
}

std::string LaunchInfo::who(const Where& where) const {
  std::string name = fmt::format("{} of warp {}", lanes_name(where.lanes), where.warp);
  if (where.lanes == kAllLanes) name = fmt::format("warp {}", where.warp);
  if (lane_count(where.lanes) == 1) name = thread_name(where.first_thread());
  return grid.volume() == 1 ? name : fmt::format("{} in {}", name, block_name(where.block));
}

source::SourceLocation LaunchInfo::site(const Where& where, std::string label) const {
  source::SourceLocation result = program->site(where.pc);
  result.label = std::move(label);
  if (host_stack) result.host_stack = host_stack();
  if (where.lanes != 0) {
    result.thread = {grid.position_of(where.block), block.position_of(where.first_thread()), where.warp,
                     first_lane(where.lanes)};
  }
  return result;
}

report::Step LaunchInfo::step(report::Step::Kind kind, const Where& where, std::string text) const {
  const source::SourceLocation place = program->site(where.pc);
  const source::Frame* const frame = source::blamed_frame(place);
  const std::string warp = fmt::format("warp {}", where.warp);
  return {.kind = kind,
          .track = grid.volume() == 1 ? warp : fmt::format("{}, {}", block_name(where.block), warp),
          .text = std::move(text),
          .place = frame != nullptr ? *frame : source::Frame{}};
}

report::Finding LaunchInfo::finding(report::Kind kind, report::Severity severity, std::string message) const {
  return {.kind = kind, .severity = severity, .kernel = program->name, .message = std::move(message)};
}

std::string LaunchInfo::line_of(Pc pc, Pc near) const {
  const source::SourceLocation place = program->site(pc);
  const source::SourceLocation reference = program->site(near);
  const source::Frame* frame = source::blamed_frame(place);
  const source::Frame* nearby = source::blamed_frame(reference);
  if (frame == nullptr) return fmt::format("PTX line {}", place.ptx_line);
  return nearby != nullptr && nearby->file == frame->file ? fmt::format("line {}", frame->line)
                                                          : file_and_line(*frame);
}

std::string LaunchInfo::call_at(Pc pc) const {
  const lower::Op& at = *op(pc);
  if (at.code == lower::Code::kBarrier) return fmt::format("`{}`", barrier_call(at));
  if (at.code == lower::Code::kCollective)
    return fmt::format("`{}`", collective_call(at.as<lower::Collective>(), program->origins[pc]));
  if (at.code != lower::Code::kFence) return "release";
  constexpr std::array kFences{"`__threadfence_block()`", "`__threadfence_cluster()`", "`__threadfence()`"};
  return kFences[static_cast<size_t>(at.as<lower::Fence>().scope)];
}

u32 LaunchInfo::argument_for(const Object& object) const {
  for (u32 index = 0; index < program->parameters.size(); ++index) {
    const auto [offset, size] = program->parameters[index];
    for (u32 at = align_up(offset, 8U); at + 8 <= offset + size; at += 8) {
      u64 value = 0;
      std::memcpy(&value, &parameters[at], 8);
      if (value - object.address < object.size) return index + 1;
    }
  }
  return 0;
}

}  // namespace warpsan::order
