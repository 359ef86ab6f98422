#include "machine/interpreter.h"

#include <algorithm>

#include "machine/async/async.h"
#include "machine/matrix/matrix.h"
#include "machine/ops/access.h"
#include "machine/parallel/deferred_writes.h"
#include "machine/parking.h"
#include "machine/steering.h"
#include "support/simd.h"

namespace warpsan::machine {
namespace {

using lower::Code;
using lower::Op;
using lower::Special;
using State = Path::State;

constexpr u64 kCyclesPerInstruction = 4;

// The axis that `special` names, if it is one of three registers for x, y and z, of which `x` is the first.
std::optional<u32> axis_among(Special x, Special special) {
  const u32 axis = static_cast<u32>(special) - static_cast<u32>(x);
  return axis < 3 ? std::optional(axis) : std::nullopt;
}

u64 value_for_warp(const Step& step, Special special) {
  const Launch& launch = step.launch;
  if (special == Special::kClock || special == Special::kGlobalTimer)
    return step.warp.cycles + launch.skipped_cycles;
  if (special == Special::kClusterRank) return step.cta.rank;
  if (special == Special::kWarpId) return step.warp.index;
  if (special == Special::kSmId) return step.cta.block % launch.device.model.multiprocessors;
  const Clustering clustering = launch.config.clustering();
  const Dim3 block = clustering.grid.position_of(step.cta.block);
  if (const auto axis = axis_among(Special::kCtaidX, special)) return block.along(*axis);
  if (const auto axis = axis_among(Special::kClusterIdX, special))
    return block.along(*axis) / clustering.size.along(*axis);
  const u32 axis = axis_among(Special::kClusterCtaidX, special).value();
  return block.along(axis) % clustering.size.along(axis);
}

void read_special(Step& step, const Op& op) {
  const auto special = static_cast<Special>(op.detail);
  if (const auto axis = axis_among(Special::kTidX, special))
    return step.write(op.operands.results[0], step.launch.thread_ids[step.warp.index][*axis], step.lanes);
  const u64 value = value_for_warp(step, special);
  for (u32 i = 0; i < op.result_count; ++i)
    step.write(op.operands.results[i], broadcast(value >> 32 * i), step.lanes);
}

[[gnu::noinline]] void diverge(Step& step, const Op& op, LaneMask taken) {
  Launch& launch = step.launch;
  if (launch.is_lockstep) launch.observer->on_diverge(step.where());
  // Lanes that have only to return go first, so that no barrier or collective takes them for live.
  if (op.as<lower::Branch>().to_dead_end || launch.scheduler.taken_side_first(step.pc)) {
    step.warp.paths.split(taken, op.target, step.pc + 1, op.join);
  } else {
    step.warp.paths.split(step.lanes & ~taken, step.pc + 1, op.target, op.join);
  }
}

[[gnu::noinline]] void exit_lanes(Step& step) {
  Warp& warp = step.warp;
  step.launch.observer->exited(step.where());
  step.launch.steps_since_exit = 0;
  if (!warp.probes.empty()) drop_probes(step.cta, warp, step.lanes);
  warp.paths.exit();
  if (warp.paths.live() == 0) --step.cta.live_warps;
  resolve_collectives(step);
  resolve_barriers(step);
  if (!step.launch.program.async.empty()) resolve_gates(step);
}

[[gnu::noinline]] void fail(Step& step, const Op& op) {
  if (op.code == Code::kAssertFail) return fail_assertion(step, op);
  if (op.code == Code::kTrap) return step.fail(Failure::Kind::kTrap, "");
  step.fail(Failure::Kind::kUnsupported, step.launch.program.messages[op.detail]);
}

// For the operations that may end the launch.
Handler* fallible_handler(Code code) {
  if (code == Code::kEnterFrame) return enter_frame;
  if (code == Code::kAllocate) return allocate_on_heap;
  if (code == Code::kFree) return free_on_heap;
  if (code == Code::kQuery) return query_texture;
  return code == Code::kTexture ? fetch_texture : address_surface;
}

Handler* access_handler_for(const Launch& launch, const Op& op) {
  if (!lower::accesses_memory(op.code) || op.code == Code::kHoldLoad) return nullptr;
  const lower::Access& access = launch.program.accesses[op.detail];
  if (access.route.tests_mbarrier) return test_mbarrier;
  const bool is_deferred = launch.worker != nullptr && lower::writes_memory(op.code) && access.is_strong() &&
                           access.may_be_global();
  const Settings& settings = launch.device.settings;
  return is_deferred ? deferring_handler(settings.vector_target) : access_handler(op.code, access, settings);
}

std::vector<Handler*> access_handlers(const Launch& launch) {
  std::vector<Handler*> handlers;
  handlers.reserve(launch.program.ops.size());
  for (const Op& op : launch.program.ops) handlers.push_back(access_handler_for(launch, op));
  return handlers;
}

}  // namespace

// Runs the last path of a warp until it waits, splits, ends or yields.
template <VectorTarget Target, bool kIsSteered>
struct PathRunner {
  const Interpreter& interpreter;
  Step& step;
  const Op* const ops = step.launch.program.ops.data();
  u64 steps = 0;
  LoopOutcome outcome = LoopOutcome::kGoOn;

  static LoopOutcome run(const Interpreter& interpreter, Step& step) {
    PathRunner runner{interpreter, step};
    const RegisterTaints& taints = step.warp.taints;
    for (const Op* op = runner.ops + step.pc; op != nullptr;) {
      if (!taints.any()) [[likely]] {
        for (; op->code == Code::kCompute; ++op) runner.compute(*op);
      } else {
        for (; op->code == Code::kCompute && !taints.touch(op->operands); ++op) runner.compute(*op);
      }
      op = kIsSteered ? runner.execute_unless_delayed(*op) : runner.execute(*op);
    }
    runner.count_steps();
    return runner.outcome;
  }

  void compute(const Op& op) {
    steps += op.weight;
    op.compute(step.registers, op.operands);
  }

  void count_steps() {
    step.launch.steps += steps;
    step.launch.steps_since_exit += steps;
    step.warp.cycles += kCyclesPerInstruction * std::exchange(steps, 0);
  }

  // These return the next operation, or null if the path stops.
  const Op* branch(const Op& op) {
    const auto form = op.as<lower::Branch>();
    if (!form.retries_cas) step.use(op, 0, step.lanes, UndefinedUse::Kind::kBranch);
    const LaneMask is_set = Simd<Target>::nonzero(step.source(op, 0));
    const LaneMask taken = (form.negated ? ~is_set : is_set) & step.lanes;
    if (taken == step.lanes) return ops + op.target;
    if (taken == 0) return &op + 1;
    diverge(step, op, taken);
    return nullptr;
  }

  const Op* loop_head(const Op& op) {
    const lower::Loop& loop = step.launch.program.loops[op.detail];
    SpinBudget& spin_budget = step.warp.spin_budget;
    const bool is_quiet = !loop.polls && !loop.timed && spin_budget.probing == 0 && step.warp.probes.empty();
    if (is_quiet && spin_budget.passes_left > 1) {
      --spin_budget.passes_left;
      return &op + 1;
    }
    count_steps();
    outcome = pass_loop_head(step, loop);
    if (outcome == LoopOutcome::kGoOn) return &op + 1;
    Path& path = step.warp.paths.all.back();
    path.pc = step.pc + 1;
    if (outcome == LoopOutcome::kParked) path.state = State::kParked;
    step.launch.last_yield = step.where();
    step.launch.last_yield.pc = loop.site;
    return nullptr;
  }

  const Op* execute_unless_delayed(const Op& op) {
    Steering& steering = *step.launch.steering;
    step.pc = &op - ops;
    if (steering.delay_before(step)) return nullptr;
    const Op* const next = execute(op);
    if (op.code == Code::kBarrier && step.launch.scheduler.is_shuffled()) outcome = LoopOutcome::kGaveWay;
    return next == &op + 1 && steering.delay_after(step) ? nullptr : next;
  }

  [[gnu::always_inline]] const Op* execute(const Op& op) {
    steps += op.weight;
    step.pc = &op - ops;
    switch (op.code) {
      case Code::kCompute:
        compute_carefully(step, op);
        break;
      case Code::kSpecial:
        count_steps();
        read_special(step, op);
        break;
      case Code::kLoad:
      case Code::kCheckLoad:
        interpreter.access_handlers_[step.pc](step, op);
        break;
      case Code::kHoldLoad:
        hold_load(step, op);
        break;
      case Code::kKeepLoads:
        if (!step.warp.held_loads.empty()) keep_loads(step, op);
        break;
      case Code::kStore:
      case Code::kAtomic:
        interpreter.access_handlers_[step.pc](step, op);
        if (has_lane(step.cta.deferred_warps, step.warp.index)) return nullptr;
        break;
      case Code::kFence:
        step.launch.observer->fenced(step.where(), op.as<lower::Fence>());
        break;
      case Code::kDependency:
        step.launch.observer->on_dependency(step.where(), static_cast<lower::DependencyAction>(op.detail));
        break;
      case Code::kBarrier:
        reach_barrier(step, op);
        return nullptr;
      case Code::kCollective:
        return interpreter.collective_(step, op) ? &op + 1 : nullptr;
      case Code::kMatrix:
        execute_matrix(step, op);
        break;
      case Code::kAsync:
        return execute_async(step, op) ? &op + 1 : nullptr;
      case Code::kActiveMask:
        step.write(op.operands.results[0], broadcast(step.lanes), step.lanes);
        break;
      case Code::kEnterFrame:
      case Code::kAllocate:
      case Code::kFree:
      case Code::kTexture:
      case Code::kSurface:
      case Code::kQuery:
        fallible_handler(op.code)(step, op);
        return step.launch.failure ? nullptr : &op + 1;
      case Code::kPrintf:
        print(step, op);
        break;
      case Code::kSleep:
        step.warp.cycles += std::min(step.source(op, 0)[first_lane(step.lanes)], kLongestSleep);
        break;
      case Code::kJoin:
        if (!step.warp.paths.is_heading_for(step.pc)) break;
        step.warp.paths.arrive_at_join();
        return nullptr;
      case Code::kLoopHead:
        return loop_head(op);
      case Code::kJump:
        if (op.join != kNone) step.warp.paths.call(op.join);
        return ops + op.target;
      case Code::kBranch:
        return branch(op);
      case Code::kExit:
        exit_lanes(step);
        return nullptr;
      case Code::kTrap:
      case Code::kAssertFail:
      case Code::kUnsupported:
        fail(step, op);
        return nullptr;
    }
    return &op + 1;
  }

  static constexpr u32 kLongestSleep = 1'000'000;  // PTX ISA, "nanosleep"
};

struct RunPath {
  template <VectorTarget Target>
  static LoopOutcome run(const Interpreter& interpreter, Step& step) {
    return PathRunner<Target, false>::run(interpreter, step);
  }
};

Interpreter::Interpreter(Launch& launch)
    : launch_(launch),
      access_handlers_(access_handlers(launch)),
      collective_(collective_handler(launch.device.settings.vector_target)),
      run_path_(Vectorised<RunPath, LoopOutcome(const Interpreter&, Step&)>::pick(
          launch.device.settings.vector_target)) {}

void Interpreter::enable_steering() {
  run_path_ = &PathRunner<VectorTarget::kPortable, true>::run;
  if (!launch_.scheduler.is_shuffled()) return;
  // The quickest handlers serve an atomic's lanes in their own order.
  for (Pc pc = 0; pc < access_handlers_.size(); ++pc) {
    if (launch_.program.ops[pc].code == Code::kAtomic)
      access_handlers_[pc] = general_access_handler(Code::kAtomic, launch_.device.settings.vector_target);
  }
}

bool Interpreter::can_run(const Warp& warp) const {
  const Paths& paths = warp.paths;
  if (paths.all.empty()) return false;
  if (paths.all.back().state == State::kReady) return true;
  // In lockstep a stuck path keeps the warp. One at a barrier without the others has been reported, and
  // lets them catch up.
  const bool has_delayed_lanes = paths.lanes_in(State::kDelayed) != 0;
  if (launch_.is_lockstep && (has_delayed_lanes || paths.lanes_in(State::kParked) != 0)) return false;
  return paths.lanes_in(State::kReady) != 0 || (paths.joined_lanes() != 0 && !has_delayed_lanes);
}

bool Interpreter::choose_path(Warp& warp) const {
  std::vector<Path>& all = warp.paths.all;
  if (!can_run(warp)) return false;
  if (all.back().state == State::kReady) return true;
  const auto ready =
      std::find_if(all.rbegin(), all.rend(), [](const Path& path) { return path.state == State::kReady; });
  if (ready == all.rend()) return warp.paths.break_joins();
  std::rotate(ready.base() - 1, ready.base(), all.end());
  return true;
}

void Interpreter::yield(Warp& warp) const {
  if (launch_.is_lockstep) return;
  Paths& paths = warp.paths;
  paths.send_to_back();
  // Independent scheduling is fair to the lanes at joins too, but hardware keeps a warp together if it can.
  constexpr u32 kYieldsBeforeBreaking = 16;
  u32& yields = warp.spin_budget.divergent_yields;
  yields = paths.joined_lanes() == 0 ? 0 : yields + 1;
  if (yields >= kYieldsBeforeBreaking) paths.break_joins();
  paths.merge();
}

Interpreter::Outcome Interpreter::run(Cta& cta, Warp& warp) {
  if (!warp.watches.empty() || warp.spun_on) wake_for_others(launch_, cta, warp);
  Outcome result = Outcome::kIdle;
  launch_.index_load = {};
  Step step = step_in(launch_, cta, warp);
  while (!launch_.failure && !has_lane(cta.deferred_warps, warp.index) && choose_path(warp)) {
    step.follow(warp.paths.all.back());
    if ((step.lanes & ~warp.idle) != 0) ++cta.progress_count;
    const LaneMask ran = step.lanes;
    const LoopOutcome outcome = run_path_(*this, step);
    if (!warp.watches.empty() || warp.spun_on) wake_for_own_warp(launch_, cta, warp, ran);
    if (outcome == LoopOutcome::kYielded || outcome == LoopOutcome::kYieldedWaiting) {
      yield(warp);
      return outcome == LoopOutcome::kYielded ? Outcome::kYielded : Outcome::kYieldedWaiting;
    }
    result = Outcome::kBlocked;
    if (outcome == LoopOutcome::kGaveWay) break;
  }
  return result;
}

}  // namespace warpsan::machine
