// A load counts only if its value is used. speculation.cpp settles that within a basic block, and this pass
// does where the value may be dropped later: on another path, at the end of a loop, or in a local array.
//
// Such a load's check is held by the machine, under a key. A kKeepLoads releases it at the value's first use,
// and at whatever would change its order with other threads while the value may still be needed. A check that
// is never released is dropped. Wherever it is in doubt the value counts as used, which can hide nothing.
#include <algorithm>
#include <set>

#include "lower/dependence/variables.h"
#include "lower/liveness.h"
#include "lower/passes.h"
#include "lower/spaces.h"

namespace warpsan::lower {
namespace {

using Registers = std::set<Reg>;

bool reads_any(const Instruction& instruction, const Registers& registers) {
  return std::ranges::any_of(instruction.sources, [&](Reg reg) { return registers.contains(reg); });
}

using CodePoint = std::pair<BlockId, u32>;  // of an instruction

// Follows one load's value, and what is computed from it, along all paths.
class ValueWalk {
 public:
  // The value is of no more use to the lanes in which the predicate has this truth.
  struct Drop {
    CodePoint before;
    Reg predicate = kOne;
    bool holds = true;
  };

  ValueWalk(const Graph& graph, const Liveness& liveness, Position load)
      : graph_(graph), liveness_(liveness), load_(load) {
    walk_from_load();
    while (!work_.empty() && length_ < kLongestWalk) {
      const BlockId block = *work_.begin();
      work_.erase(work_.begin());
      walk({block, 0}, on_entry_[block]);
    }
    // Only now is it known which registers may hold it in each block.
    stops_.clear();
    drops_.clear();
    if (!work_.empty()) return;
    walk_from_load();
    for (const auto& [block, holders] : on_entry_) walk({block, 0}, holders);
  }

  // Where it has to be checked, if it has not been yet. Both are empty for a value that goes too far to
  // follow.
  const std::map<CodePoint, Registers>& stops() const { return stops_; }
  const std::vector<Drop>& drops() const { return drops_; }

  bool is_needed_from(Position position, const Registers& holders) const {
    const Block& block = graph_.blocks[position.block];
    const auto is_live_out = [&](Reg reg) {
      return std::ranges::any_of(block.next, [&](BlockId next) { return liveness_.is_live_in(next, reg); });
    };
    Registers left = holders;
    for (const Instruction& instruction : std::span(block.code).subspan(position.index)) {
      if (reads_any(instruction, left)) return true;
      for (const Reg reg : instruction.results) left.erase(reg);
    }
    return std::ranges::any_of(left, is_live_out);
  }

 private:
  static constexpr u32 kLongestWalk = 4096;  // in instructions

  void walk_from_load() {
    const std::vector<Reg>& results = graph_.at(load_).results;
    walk({load_.block, load_.index + 1}, {results.begin(), results.end()});
  }

  void walk(Position position, Registers holders) {
    const Block& block = graph_.blocks[position.block];
    for (; position.index < block.code.size(); ++position.index, ++length_) {
      const CodePoint place{position.block, position.index};
      const Instruction& instruction = block.code[position.index];
      const bool is_used = reads_any(instruction, holders);
      const bool is_last_chance =
          place == CodePoint(load_.block, load_.index) || graph_.changes_order(instruction);
      if ((is_used && !instruction.is_pure()) || (is_last_chance && is_needed_from(position, holders))) {
        stops_[place].insert(holders.begin(), holders.end());
        return;
      }
      if (is_last_chance) return drops_.push_back({place});
      if (is_used && instruction.role == Role::kSelect) visit_selection(position, holders);
      for (const Reg reg : instruction.results) {
        if (is_used) holders.insert(reg);
        if (!is_used) holders.erase(reg);
      }
    }
    leave(position.block, holders);
  }

  void visit_selection(Position position, Registers holders) {
    const Instruction& selection = graph_.at(position);
    const auto is_held = [&](size_t first) {
      return std::ranges::any_of(std::span(selection.sources).subspan(first, selection.results.size()),
                                 [&](Reg reg) { return holders.contains(reg); });
    };
    const bool is_first = is_held(0);
    if (is_first == is_held(selection.results.size()) || holders.contains(selection.sources.back())) return;
    for (const Reg reg : selection.results) holders.erase(reg);
    if (!is_needed_from({position.block, position.index + 1}, holders))
      drops_.push_back({{position.block, position.index}, selection.sources.back(), !is_first});
  }

  void leave(BlockId id, const Registers& holders) {
    const Block& block = graph_.blocks[id];
    Drop drop{{id, block.code.size() - 1}};
    if (block.terminator().code() == Code::kExit) drops_.push_back(drop);
    for (u32 side = 0; side < block.next.size(); ++side) {
      const BlockId next = block.next[side];
      Registers live;
      std::ranges::copy_if(holders, std::inserter(live, live.end()),
                           [&](Reg reg) { return liveness_.is_live_in(next, reg); });
      if (block.next.size() == 2) {
        drop.predicate = block.terminator().sources[0];
        drop.holds = block.terminator().op.as<Branch>().negated == (side == 1);
      }
      // A failed assertion ends the launch.
      if (live.empty() && graph_.blocks[next].terminator().code() <= Code::kExit) drops_.push_back(drop);
      if (live.empty() || std::ranges::includes(on_entry_[next], live)) continue;
      on_entry_[next].merge(live);
      work_.insert(next);
    }
  }

  const Graph& graph_;
  const Liveness& liveness_;
  Position load_;
  u32 length_ = 0;
  std::map<BlockId, Registers> on_entry_;
  std::set<BlockId> work_;
  std::map<CodePoint, Registers> stops_;
  std::vector<Drop> drops_;
};

class HoldingPass {
 public:
  explicit HoldingPass(Graph& graph)
      : graph_(graph), liveness_(graph), variables_(Variables::likely(graph)) {}

  void run() {
    for_each_position([&](Position position) {
      if (graph_.at(position).code() == Code::kLoad) visit_load(position);
    });
    if (next_key_ == kFirstRegisterKey && !holds_in_memory_) return;
    for_each_position([&](Position position) { release_at(position); });
    // From the end, so that the other positions stay as they are.
    for (; !additions_.empty(); additions_.erase(std::prev(additions_.end()))) {
      const auto& [place, added] = *additions_.rbegin();
      std::vector<Instruction>& code = graph_.blocks[place.first].code;
      code.insert(code.begin() + place.second, added.begin(), added.end());
    }
  }

 private:
  template <typename Visit>
  void for_each_position(const Visit& visit) {
    for (BlockId block = 0; block < graph_.blocks.size(); ++block) {
      for (u32 index = 0; index < graph_.blocks[block].code.size(); ++index) visit(Position{block, index});
    }
  }

  void visit_load(Position position) {
    const Instruction& load = graph_.at(position);
    Access& access = graph_.access(load);
    if (access.is_strong() || access.route.tests_mbarrier || variables_.is_local(load) ||
        (access.space != Space::kShared && !access.may_be_global()))
      return;
    const ValueWalk walk(graph_, liveness_, position);
    if (access.use.is_speculative) return hold_check(position, walk);
    if (walk.drops().empty()) return hold_in_memory(position, walk);
    const Reg key = keep_at_stops(walk);
    // Ahead of the load, which may overwrite its own address, and behind the check of its last execution.
    add_before(position, hold_for(load, key, graph_.literal(kLocalWindow)));
  }

  // For a load that is already checked only for some lanes, or for none.
  void hold_check(Position load, const ValueWalk& walk) {
    std::vector<Instruction>& code = graph_.blocks[load.block].code;
    const auto check = std::find_if(code.begin() + load.index, code.end(), [&](const Instruction& each) {
      return each.code() == Code::kCheckLoad && each.op.detail == graph_.at(load).op.detail;
    });
    const bool is_settled_here = std::ranges::all_of(
        walk.drops(), [&](const ValueWalk::Drop& drop) { return drop.before.first == load.block; });
    const auto is_too_early = [&](const auto& stop) {
      return stop.first.first == load.block && stop.first.second > load.index;
    };
    if (check == code.end() || is_settled_here || std::ranges::any_of(walk.stops(), is_too_early)) return;
    *check = hold_for(*check, keep_at_stops(walk), graph_.literal(kLocalWindow));
  }

  // For a value that is only put in a local variable.
  void hold_in_memory(Position position, const ValueWalk& walk) {
    if (walk.stops().size() != 1) return;
    const auto& [place, holders] = *walk.stops().begin();
    const auto [block, index] = place;
    if (block != position.block || index <= position.index) return;
    const Instruction& load = graph_.at(position);
    const Instruction& store = graph_.at({block, index});
    if (store.code() != Code::kStore || !variables_.is_local(store) || store.sources[kGuard] != kOne ||
        holders.contains(store.sources[kAddressLow]) || walk.is_needed_from({block, index + 1}, holders))
      return;
    const Registers sources(load.sources.begin(), load.sources.end());
    for (u32 between = position.index; between < index; ++between) {
      if (std::ranges::any_of(graph_.at({block, between}).results,
                              [&](Reg reg) { return sources.contains(reg); }))
        return;
    }

    const Access whole = graph_.access(load);
    const bool is_copied_whole =
        whole.elements > 1 && whole.bytes() == graph_.access(store).bytes() &&
        whole.element_bytes == graph_.access(store).element_bytes &&
        std::ranges::equal(load.results, std::span(store.sources).subspan(kFirstValue));
    if (!is_copied_whole) return hold_at_store(load, {block, index}, 0, graph_.access(store).bytes());

    // Each element of a vector may be dropped by itself.
    graph_.access(load).use.is_speculative = true;
    for (u32 offset = 0; offset < whole.bytes(); offset += whole.element_bytes) {
      Access part = whole;
      part.elements = 1;
      if (offset > 0) part.alignment = whole.element_bytes;
      Instruction element =
          graph_.memory(Code::kLoad, part, {}, load.sources, load.op.offset + static_cast<s32>(offset));
      element.origin = load.origin;
      hold_at_store(element, {block, index}, offset, whole.element_bytes);
    }
  }

  // For the bytes from `offset` on of what is stored there.
  void hold_at_store(const Instruction& load, Position position, u32 offset, u32 bytes) {
    const Instruction& store = graph_.at(position);
    const bool is_generic = graph_.access(store).space == Space::kGeneric;
    const Reg key = graph_.new_register();
    Instruction sum = graph_.computation(
        "add.u32", {key}, {store.sources[kAddressLow], graph_.literal(store.op.offset + offset)}, 2);
    sum.origin = store.origin;
    add_before(position, sum);
    add_before(position,
               hold_for(load, key, is_generic ? store.sources[kAddressHigh] : graph_.literal(kLocalWindow)));
    widest_store_ = std::max(widest_store_, bytes);
    holds_in_memory_ = true;
  }

  void release_at(Position position) {
    const Instruction& instruction = graph_.at(position);
    if (graph_.changes_order(instruction))
      return keep_before(position, kZero, 0, kFirstRegisterKey, {.drops_others = true});
    if (!holds_in_memory_) return;
    if (instruction.code() == Code::kPrintf) return keep_before(position, kZero, 0, kFirstRegisterKey);
    if (instruction.code() != Code::kLoad) return;
    // A key is only the first byte of its value.
    const Access& access = graph_.access(instruction);
    const s32 earlier =
        static_cast<s32>(access.alignment < widest_store_ ? widest_store_ - access.alignment : 0);
    if (access.space == Space::kLocal || access.space == Space::kGeneric)
      keep_before(position, instruction.sources[kAddressLow], instruction.op.offset - earlier,
                  earlier + access.bytes());
  }

  Instruction hold_for(Instruction load, Reg key, Reg key_high) {
    graph_.access(load).use.is_speculative = true;
    load.op.code = Code::kHoldLoad;
    load.results.clear();
    load.sources.insert(load.sources.end(), {key, key_high});
    return load;
  }

  Reg keep_at_stops(const ValueWalk& walk) {
    const Reg key = graph_.literal(next_key_++);
    for (const auto& [place, holders] : walk.stops()) keep_before({place.first, place.second}, key, 0, 1);
    for (const auto& [place, predicate, holds] : walk.drops())
      keep_before({place.first, place.second}, key, 0, 1, {.checks = false, .negated = !holds}, predicate);
    return key;
  }

  void keep_before(Position position, Reg first_key, s32 offset, u32 count, Keeping keeping = {},
                   Reg predicate = kOne) {
    // A matrix operation stays right behind its meeting.
    if (graph_.follows_meeting(graph_.at(position)) && position.index > 0) --position.index;
    add_before(position,
               {.op = {.code = Code::kKeepLoads, .detail = std::bit_cast<u32>(keeping), .offset = offset},
                .sources = {first_key, graph_.literal(count), predicate},
                .origin = graph_.at(position).origin});
  }

  void add_before(Position position, Instruction instruction) {
    graph_.budget.add_operation();
    additions_[{position.block, position.index}].push_back(std::move(instruction));
  }

  Graph& graph_;
  Liveness liveness_;
  Variables variables_;
  std::map<CodePoint, std::vector<Instruction>> additions_;
  u32 next_key_ = kFirstRegisterKey;
  u32 widest_store_ = 0;
  bool holds_in_memory_ = false;
};

}  // namespace

void hold_undecided_loads(Graph& graph) { HoldingPass(graph).run(); }

}  // namespace warpsan::lower
