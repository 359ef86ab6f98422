#include "report/wording/names.h"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "report/wording/tmem.h"

namespace warpsan::report {
namespace {

using machine::Object;

std::string coordinates(Dim3 position) {
  return fmt::format("({},{},{})", position.x, position.y, position.z);
}

std::string file_and_line(const Frame& frame) {
  return fmt::format("{}:{}", std::filesystem::path(frame.file).filename().string(), frame.line);
}

std::string barrier_call(const lower::Op& op) {
  using Barrier = lower::Barrier;
  const auto barrier = op.as<Barrier>();
  if (barrier.kind == Barrier::Kind::kArrive) return "bar.arrive";
  const bool is_plain = barrier.aligned && !barrier.has_count && op.operands.sources[0] == lower::kZeroSlot;
  if (!is_plain)
    return fmt::format("{}.{}", barrier.aligned ? "bar" : "barrier", barrier.reduces() ? "red" : "sync");
  if (barrier.kind == Barrier::Kind::kPopc) return "__syncthreads_count()";
  if (barrier.kind == Barrier::Kind::kAnd) return "__syncthreads_and()";
  return barrier.kind == Barrier::Kind::kOr ? "__syncthreads_or()" : "__syncthreads()";
}

std::string collective_call(lower::Collective collective, const lower::Origin& origin) {
  using enum lower::Collective::Kind;
  if (collective.kind == kMatrix || origin.instruction->opcode == "tcgen05")
    return origin.instruction->opcode;
  if (collective.kind == kSyncWarp) return "__syncwarp()";
  if (collective.kind == kElect) return "elect.sync";
  static const std::map<lower::Collective::Kind, std::string_view> kNames{
      {kShuffleUp, "shfl_up"},    {kShuffleDown, "shfl_down"}, {kShuffleXor, "shfl_xor"},
      {kShuffleIndex, "shfl"},    {kVoteAll, "all"},           {kVoteAny, "any"},
      {kVoteUniform, "uni"},      {kBallot, "ballot"},         {kMatchAny, "match_any"},
      {kMatchAll, "match_all"},   {kReduceAdd, "reduce_add"},  {kReduceMin, "reduce_min"},
      {kReduceMax, "reduce_max"}, {kReduceAnd, "reduce_and"},  {kReduceOr, "reduce_or"},
      {kReduceXor, "reduce_xor"}};
  return fmt::format("__{}{}()", kNames.at(collective.kind), collective.has_mask ? "_sync" : "");
}

std::string_view prefix_of(lower::Queue queue) {
  if (queue == lower::Queue::kProducts) return "wgmma";
  return queue == lower::Queue::kBulkCopies ? "cp.async.bulk" : "cp.async";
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
  if (object.kind == Object::Kind::kTensor) return "tensor memory";
  if (object.kind == Object::Kind::kParameters) return "the kernel's parameters";
  if (!object.label.empty()) return fmt::format("`{}`", object.label);
  if (!object.is_allocation()) return fmt::format("`{}`", object.name);
  const u32 argument = launch == nullptr ? 0 : launch->argument_for(object);
  return argument == 0 ? fmt::format("an allocation of {}", counted(object.size, "byte"))
                       : fmt::format("argument {}", argument);
}

std::string location_name(const Object& object, u64 offset, const LaunchInfo* launch) {
  const std::string name = object_name(object, launch);
  if (object.kind == Object::Kind::kTensor) {
    const machine::TmemCell cell = machine::TmemCell::at_offset(offset);
    return fmt::format("lane {}, column {} of {}", cell.lane, cell.column, name);
  }
  if (!name.ends_with('`')) return fmt::format("byte {} of {}", offset, name);
  return object.size <= 8 && offset == 0 ? name : fmt::format("{}+{}", name, offset);
}

std::string call_name(const std::string& call) {
  return call.find(' ') == std::string::npos ? fmt::format("`{}`", call) : call;
}

std::string host_line(const order::HostStack& stack) {
  const Stack frames = stack ? stack() : Stack{};
  const Frame* frame = source::user_frame(frames);
  return frame == nullptr ? "" : file_and_line(*frame);
}

std::string mbarrier_name(MemoryLocation mbarrier) {
  return "the mbarrier at " + location_name(*mbarrier.object, mbarrier.offset, nullptr);
}

std::string type_name(const lower::Access& access) {
  if (access.kind == lower::Access::Kind::kAtomic) return "atomic";
  return access.kind == lower::Access::Kind::kLoad ? "read" : "write";
}

Access access_record(std::string type, u64 bytes, const Object& object, s64 offset,
                     const LaunchInfo* launch) {
  std::string space = "global";
  if (object.kind == Object::Kind::kShared) space = "shared";
  if (object.kind == Object::Kind::kConstant) space = "const";
  if (object.kind == Object::Kind::kParameters) space = "param";
  if (object.kind == Object::Kind::kTensor) {
    space = "tensor";
    offset = machine::TmemCell::at_offset(offset).address();
  }
  return {std::move(type), std::move(space), bytes, object_name(object, launch), offset};
}

SourceLocation host_call_site(const order::Operation& operation, std::string label) {
  return {.label = std::move(label), .host_stack = operation.host_stack ? operation.host_stack() : Stack{}};
}

std::string thread_name(const LaunchInfo& launch, u32 thread) {
  return "thread " + coordinates(launch.block.position_of(thread));
}

std::string block_name(const LaunchInfo& launch, u64 index) {
  return "block " + coordinates(launch.grid.position_of(index));
}

std::string who(const LaunchInfo& launch, const Where& where) {
  std::string name = fmt::format("{} of warp {}", lanes_name(where.lanes), where.warp);
  if (where.lanes == kAllLanes) name = fmt::format("warp {}", where.warp);
  if (lane_count(where.lanes) == 1) name = thread_name(launch, where.first_thread());
  return launch.grid.volume() == 1 ? name : fmt::format("{} in {}", name, block_name(launch, where.block));
}

SourceLocation site_at(const LaunchInfo& launch, const Where& where, std::string label) {
  SourceLocation result = launch.program->site(where.pc);
  result.label = std::move(label);
  if (launch.host_stack) result.host_stack = launch.host_stack();
  if (where.lanes != 0) {
    result.thread = {launch.grid.position_of(where.block), launch.block.position_of(where.first_thread()),
                     where.warp, first_lane(where.lanes)};
  }
  return result;
}

Step step_at(const LaunchInfo& launch, Step::Kind kind, const Where& where, std::string text) {
  const SourceLocation place = launch.program->site(where.pc);
  const Frame* const frame = source::blamed_frame(place);
  const std::string warp = fmt::format("warp {}", where.warp);
  return {.kind = kind,
          .track =
              launch.grid.volume() == 1 ? warp : fmt::format("{}, {}", block_name(launch, where.block), warp),
          .text = std::move(text),
          .place = frame != nullptr ? *frame : Frame{}};
}

std::string line_of(const LaunchInfo& launch, Pc pc, Pc near) {
  const SourceLocation place = launch.program->site(pc);
  const SourceLocation reference = launch.program->site(near);
  const Frame* frame = source::blamed_frame(place);
  const Frame* nearby = source::blamed_frame(reference);
  if (frame == nullptr) return fmt::format("PTX line {}", place.ptx_line);
  return nearby != nullptr && nearby->file == frame->file ? fmt::format("line {}", frame->line)
                                                          : file_and_line(*frame);
}

std::string line_beside(const LaunchInfo& launch, Pc pc, const SourceLocation& site) {
  const SourceLocation place = launch.program->site(pc);
  const SourceLocation on_device = launch.program->site(site.position);
  const Frame* const nearby = source::blamed_frame(on_device);
  const auto frame = std::ranges::find(place.stack, nearby != nullptr ? nearby->file : "", &Frame::file);
  if (frame == place.stack.end() || !frame->has_line()) return line_of(launch, pc, site.position);
  return frame->file == source::blamed_frame(site)->file ? fmt::format("line {}", frame->line)
                                                         : file_and_line(*frame);
}

std::string call_at(const LaunchInfo& launch, Pc pc) {
  const lower::Op& at = *launch.op(pc);
  if (at.code == lower::Code::kBarrier) return fmt::format("`{}`", barrier_call(at));
  if (at.code == lower::Code::kCollective)
    return fmt::format("`{}`", collective_call(at.as<lower::Collective>(), launch.program->origins[pc]));
  if (at.code != lower::Code::kFence) return "release";
  return std::string(fence_name(at.as<lower::Fence>().scope));
}

std::string_view fence_name(lower::Scope scope) {
  if (scope == lower::Scope::kCta) return "`__threadfence_block()`";
  return scope == lower::Scope::kCluster ? "`__threadfence_cluster()`" : "`__threadfence()`";
}

std::string work_at(const LaunchInfo& launch, Pc pc) {
  using Async = lower::Async;
  if (launch.op(pc)->code != lower::Code::kAsync)
    return fmt::format("`{}`", launch.program->origins[pc].instruction->opcode);
  const Async& copy = launch.async_at(pc);
  if (copy.is_tmem()) return tmem_instruction_name(copy.tmem.kind);
  if (copy.kind == Async::Kind::kCopy) return "`cp.async`";
  if (copy.kind == Async::Kind::kStore) return copy.reduces() ? "`red.async`" : "`st.async`";
  if (copy.kind == Async::Kind::kCancel) return "`try_cancel`";
  if (copy.kind == Async::Kind::kReplace) return "`tensormap.replace`";
  return fmt::format("{} {}", copy.kind == Async::Kind::kBulkCopy ? "bulk" : "tensor",
                     copy.reduces() ? "reduction" : "copy");
}

std::string wait_name(lower::Queue queue, u32 pending, bool frees_source_only) {
  return fmt::format("`{}.wait_group{} {}`", prefix_of(queue), frees_source_only ? ".read" : "", pending);
}

std::string commit_name(lower::Queue queue) { return fmt::format("`{}.commit_group`", prefix_of(queue)); }

}  // namespace warpsan::report
