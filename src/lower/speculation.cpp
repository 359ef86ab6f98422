// nvcc lifts a guarded load out of its `if`, and drops the value afterwards with `selp` or a predicate.
// Such a load counts only for the lanes that keep its value. This pass works out that condition, marks the
// load as speculative, and adds a kCheckLoad, guarded by the condition, at the first point where it is known.
//
// The condition is found within one basic block, looking into the two sides of its final branch only to see
// whether a value is live there. Wherever it is in doubt the value counts as kept, which can hide nothing.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "lower/liveness.h"
#include "lower/passes.h"

namespace warpsan::lower {
namespace {

// A predicate, as the instruction at index `read_at` of the block sees it.
struct Literal {
  Reg predicate = 0;
  bool negated = false;
  u32 read_at = 0;

  auto operator<=>(const Literal&) const = default;  // NOLINT(readability-implicit-bool-conversion)
};

// True when all the literals of some term are.
class Condition {
 public:
  using Term = std::set<Literal>;

  static Condition always() {
    Condition result;
    result.terms_.emplace();
    return result;
  }

  bool is_always() const { return terms_.contains(Term{}); }
  bool is_never() const { return terms_.empty(); }
  const std::set<Term>& terms() const { return terms_; }
  bool operator==(const Condition&) const = default;

  void add(const Term& term) {
    if (is_always()) return;
    terms_.insert(term);
    if (term.empty() || terms_.size() > kMostParts) *this = always();
  }

  void add(const Condition& other, std::optional<Literal> provided = std::nullopt) {
    for (Term term : other.terms_) {
      if (provided && term.size() < kMostParts) term.insert(*provided);
      add(term);
    }
  }

 private:
  static constexpr size_t kMostParts = 4;

  std::set<Term> terms_;
};

class BlockPass {
 public:
  BlockPass(Graph& graph, const Liveness& liveness, BlockId id)
      : graph_(graph), liveness_(liveness), block_(graph.blocks[id]), after_(block_.code.size()) {}

  void run() {
    find_definitions();
    for (u32 index = block_.code.size(); index-- > 0;) step_back(index);
    std::vector<Instruction> code;
    for (u32 index = 0; index < block_.code.size(); ++index) {
      if (!replaced_.contains(index)) code.push_back(std::move(block_.code[index]));
      std::ranges::move(after_[index], std::back_inserter(code));
    }
    block_.code = std::move(code);
  }

 private:
  static constexpr u32 kDeepestCopy = 4;

  void find_definitions() {
    newest_load_.resize(block_.code.size(), -1);
    for (u32 index = 0; index < block_.code.size(); ++index) {
      const Instruction& instruction = block_.code[index];
      for (const Reg reg : instruction.sources) {
        const s32 definition = definition_before(reg, index);
        if (definition >= 0) newest_load_[index] = std::max(newest_load_[index], newest_load_[definition]);
      }
      if (instruction.reads_memory()) newest_load_[index] = static_cast<s32>(index);
      for (const Reg reg : instruction.results) definitions_[reg].push_back(index);
    }
  }

  // The index of the definition that the instruction at `index` sees, or -1 if it is in another block.
  s32 definition_before(Reg reg, u32 index) const {
    const auto found = definitions_.find(reg);
    if (found == definitions_.end()) return -1;
    const auto later = std::ranges::lower_bound(found->second, index);
    return later == found->second.begin() ? -1 : static_cast<s32>(*(later - 1));
  }

  // When the value now in `reg` is kept by the instructions already stepped over, or by later blocks.
  Condition& kept(Reg reg) {
    const auto [entry, is_new] = kept_.try_emplace(reg);
    if (!is_new) return entry->second;
    std::array<bool, 2> live{};
    for (u32 side = 0; side < block_.next.size(); ++side)
      live[side] = liveness_.is_live_in(block_.next[side], reg);
    if (block_.next.size() == 2 && live[0] != live[1]) {
      const Instruction& branch = block_.terminator();
      const u32 last = block_.code.size() - 1;
      entry->second.add(
          Condition::Term{{branch.sources[0], branch.op.as<Branch>().negated == live[0], last}});
    } else if (live[0]) {
      entry->second = Condition::always();
    }
    return entry->second;
  }

  // The literal that has to hold for a source to affect the results, if there is one.
  static std::optional<Literal> gate(const Instruction& instruction, u32 source, u32 index) {
    const std::vector<Reg>& sources = instruction.sources;
    if (instruction.role == Role::kSelect && source + 1 < sources.size()) {
      return Literal{sources.back(), source >= instruction.results.size(), index};
    }
    if (instruction.role == Role::kAndPredicates || instruction.role == Role::kOrPredicates) {
      return Literal{sources[1 - source], instruction.role == Role::kOrPredicates, index};
    }
    if (instruction.is_memory() && source != kGuard && sources[kGuard] != kOne) {
      return Literal{sources[kGuard], false, index};
    }
    return std::nullopt;
  }

  void step_back(u32 index) {
    const Instruction& instruction = block_.code[index];
    std::vector<Condition> results;
    Condition matters = instruction.is_pure() ? Condition() : Condition::always();
    for (const Reg reg : instruction.results) {
      results.push_back(std::exchange(kept(reg), {}));
      matters.add(results.back());
    }
    for (u32 source = 0; source < instruction.sources.size(); ++source) {
      const Reg reg = instruction.sources[source];
      if (!is_constant(reg)) kept(reg).add(matters, gate(instruction, source, index));
    }
    if (graph_.changes_order(instruction)) {
      next_order_change_ = index;
    } else if (instruction.code() == Code::kLoad) {
      visit_load(index, results);
    }
  }

  // Whether the value of `reg` at `read_at` can be had before the next change of order.
  bool is_available(Reg reg, u32 read_at, u32 depth) const {
    const s32 definition = definition_before(reg, read_at);
    if (definition < 0 || static_cast<u32>(definition) < next_order_change_) return true;
    const Instruction& instruction = block_.code[definition];
    return depth < kDeepestCopy && instruction.is_pure() &&
           std::ranges::all_of(instruction.sources,
                               [&](Reg r) { return is_available(r, definition, depth + 1); });
  }

  // Drops the literals that cannot excuse the load at `index`: those that come too late, and those that
  // depend on it or on a later load, since two racing loads must not excuse each other.
  Condition usable_part(const Condition& condition, u32 index) const {
    Condition result;
    for (Condition::Term term : condition.terms()) {
      std::erase_if(term, [&](const Literal& literal) {
        const s32 definition = definition_before(literal.predicate, literal.read_at);
        return (definition >= 0 && newest_load_[definition] >= static_cast<s32>(index)) ||
               !is_available(literal.predicate, literal.read_at, 0);
      });
      result.add(term);
    }
    return result;
  }

  void visit_load(u32 index, const std::vector<Condition>& results) {
    const Instruction& load = block_.code[index];
    const Access access = graph_.access(load);
    if (access.space != Space::kShared && access.space != Space::kGlobal && access.space != Space::kGeneric)
      return;
    const u32 slots = results.size() / access.elements;
    std::vector<Condition> elements(access.elements);
    for (u32 i = 0; i < results.size(); ++i) elements[i / slots].add(usable_part(results[i], index));
    if (std::ranges::all_of(elements, &Condition::is_always)) return;

    replaced_.insert(index);
    std::vector<Reg> sources;  // copies, since the load may overwrite its own address
    for (const Reg reg : load.sources) sources.push_back(value_at(reg, index, index));
    if (std::ranges::count(elements, elements[0]) == access.elements) {
      add_load(index, graph_.memory(Code::kLoad, access, load.results, sources, load.op.offset), elements[0]);
      return;
    }
    for (u32 element = 0; element < access.elements; ++element) {
      if (elements[element].is_never()) continue;
      Access part = access;
      part.elements = 1;
      if (element > 0) part.alignment = access.element_bytes;
      const auto first = load.results.begin() + element * slots;
      const s32 offset = load.op.offset + static_cast<s32>(element * access.element_bytes);
      add_load(index, graph_.memory(Code::kLoad, part, {first, first + slots}, sources, offset),
               elements[element]);
    }
  }

  void add_load(u32 index, Instruction load, const Condition& condition) {
    load.origin = block_.code[index].origin;
    graph_.access(load).use.is_speculative = !condition.is_always();
    after_[index].push_back(load);
    if (condition.is_always() || condition.is_never()) return;

    u32 place = index;
    for (const Condition::Term& term : condition.terms()) {
      for (const Literal& literal : term) {
        place = std::max<s32>(place, definition_before(literal.predicate, literal.read_at));
      }
    }
    place = std::min(place, next_order_change_ - 1);
    Reg any = kZero;
    for (const Condition::Term& term : condition.terms()) {
      Reg all = load.sources[kGuard];
      for (const Literal& literal : term) {
        Reg value = value_at(literal.predicate, literal.read_at, place);
        if (literal.negated) value = combine(place, "xor.pred", value, kOne);
        all = all == kOne ? value : combine(place, "and.pred", all, value);
      }
      any = any == kZero ? all : combine(place, "or.pred", any, all);
    }
    load.op.code = Code::kCheckLoad;
    load.results.clear();
    load.sources[kGuard] = any;
    after_[place].push_back(std::move(load));
  }

  // A register that, after `place`, holds what the instruction at `read_at` finds in `reg`.
  Reg value_at(Reg reg, u32 read_at, u32 place) {
    if (is_constant(reg)) return reg;
    const s32 definition = definition_before(reg, read_at);
    if (definition > static_cast<s32>(place)) return recompute(definition, reg, place);
    if (definition_before(reg, block_.code.size()) == definition) return reg;
    // It is overwritten later in the block, so take a copy while it lasts.
    const Reg copy = graph_.new_register();
    after_[std::max(definition, 0)].push_back(graph_.copy(copy, reg));
    return copy;
  }

  Reg recompute(u32 definition, Reg wanted, u32 place) {
    Instruction again = block_.code[definition];
    for (Reg& source : again.sources) source = value_at(source, definition, place);
    Reg value = kZero;
    for (Reg& result : again.results) {
      const bool is_wanted = result == wanted;
      result = graph_.new_register();
      if (is_wanted) value = result;
    }
    after_[place].push_back(std::move(again));
    return value;
  }

  Reg combine(u32 place, std::string_view spelling, Reg a, Reg b) {
    const Reg result = graph_.new_register();
    after_[place].push_back(graph_.computation(spelling, {result}, {a, b}, 2));
    return result;
  }

  Graph& graph_;
  const Liveness& liveness_;
  Block& block_;
  std::vector<std::vector<Instruction>> after_;  // what to insert after each instruction
  std::set<u32> replaced_;
  std::unordered_map<Reg, std::vector<u32>> definitions_;
  std::vector<s32> newest_load_;  // for each instruction, the last load in the block that it depends on
  std::unordered_map<Reg, Condition> kept_;
  u32 next_order_change_ = kNone;
};

}  // namespace

void defer_speculative_loads(Graph& graph) {
  const Liveness liveness(graph);
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    std::vector<Instruction>& code = graph.blocks[id].code;
    if (std::ranges::count(code, Code::kLoad, &Instruction::code) == 0) continue;
    // A placeholder, so that there is an instruction to insert after at the start of the block.
    code.insert(code.begin(), graph.copy(graph.new_register(), kZero));
    BlockPass(graph, liveness, id).run();
    code.erase(code.begin());
  }
}

}  // namespace warpsan::lower
