// Finds the stores, copies and tensor-core products that need the value of each load from shared or tensor
// memory. Hardware cannot issue one of those until the load has returned, which nothing else is sure to wait
// for.
//
// Each load's value is followed forwards, through registers and local memory. A loop may load again before it
// uses the value, so that has an age: how often the load has run since. Where paths meet, or a local address
// is not known, this errs towards a use, and towards a young one.
#include <algorithm>
#include <set>

#include "lower/liveness.h"
#include "lower/local_words.h"
#include "lower/passes.h"

namespace warpsan::lower {
namespace {

using Age = u8;
constexpr Age kAbsent = 0xFF;

// The ages of one load's values, by where they are.
struct Holders {
  std::map<Reg, Age> registers;
  std::map<u32, Age> words;  // of local memory; kNone stands for any of them
};

// Returns whether `into` has changed.
template <typename Key>
bool lower_to(std::map<Key, Age>& into, Key key, Age age) {
  Age& known = into.try_emplace(key, kAbsent).first->second;
  return age < std::exchange(known, std::min(known, age));
}

bool is_tmem(const Graph& graph, const Instruction& instruction, TmemOp::Kind kind) {
  return instruction.code() == Code::kAsync && graph.program.async[instruction.op.detail].is_tmem(kind);
}

class ValueFlow {
 public:
  explicit ValueFlow(const Graph& graph)
      : graph_(graph), liveness_(graph), ages_(graph.register_count(), kAbsent) {}

  // The least age at each user.
  std::map<Pc, Age> users_of(BlockId block, const Instruction& load) {
    load_ = &load;
    on_entry_ = {{block, {}}};
    work_ = {block};
    while (!work_.empty()) walk(work_.extract(work_.begin()).value());
    return std::exchange(users_, {});
  }

 private:
  void walk(BlockId id) {
    const Block& block = graph_.blocks[id];
    graph_.budget.take_steps(block.code.size());
    for (const auto& [reg, age] : on_entry_[id].registers) hold(reg, age);
    words_ = on_entry_[id].words;
    for (const Instruction& instruction : block.code) pass(instruction);
    for (const BlockId next : block.next) hand_on(next);
    for (const Reg reg : std::exchange(held_, {})) ages_[reg] = kAbsent;
  }

  void hand_on(BlockId next) {
    bool has_changed = false;
    for (const Reg reg : held_) {
      if (ages_[reg] != kAbsent && liveness_.is_live_in(next, reg))
        has_changed |= lower_to(on_entry_[next].registers, reg, ages_[reg]);
    }
    for (const auto& [word, age] : words_) has_changed |= lower_to(on_entry_[next].words, word, age);
    if (has_changed) work_.insert(next);
  }

  void hold(Reg reg, Age age) {
    if (age != kAbsent) held_.insert(reg);
    ages_[reg] = age;
  }

  void pass(const Instruction& instruction) {
    if (&instruction == load_) return load_again();
    Age age = instruction.reads_memory() ? age_in_local_memory(instruction) : kAbsent;
    for (const Reg reg : instruction.sources) age = std::min(age, is_constant(reg) ? kAbsent : ages_[reg]);
    for (const Reg reg : instruction.results) hold(reg, age);
    if (instruction.writes_memory()) store_locally(instruction, age);
    if (age == kAbsent || !may_use(instruction)) return;
    lower_to(users_, instruction.pc, age);
    if (is_sure_to_use(instruction)) forget_from(age);
  }

  void load_again() {
    const auto older = [](Age age) { return age < LoadUse::kOldest ? static_cast<Age>(age + 1) : age; };
    for (const Reg reg : held_) ages_[reg] = older(ages_[reg]);
    for (auto& [word, age] : words_) age = older(age);
    for (const Reg reg : load_->results) hold(reg, 0);
  }

  // Loads that have returned need no later user.
  void forget_from(Age used) {
    for (const Reg reg : held_) ages_[reg] = ages_[reg] < used ? ages_[reg] : kAbsent;
    std::erase_if(held_, [&](Reg reg) { return ages_[reg] == kAbsent; });
    std::erase_if(words_, [&](const auto& entry) { return entry.second >= used; });
  }

  bool may_be_local(const Instruction& access) const {
    const Space space = graph_.access(access).space;
    return space == Space::kLocal || (space == Space::kGeneric && graph_.program.local_bytes != 0);
  }

  Age age_in_local_memory(const Instruction& load) const {
    if (words_.empty() || !may_be_local(load)) return kAbsent;
    const std::vector<u32> read = known_local_words(graph_, load);
    Age least = kAbsent;
    for (const auto& [word, age] : words_) {
      if (read.empty() || word == kNone || std::ranges::binary_search(read, word))
        least = std::min(least, age);
    }
    return least;
  }

  void store_locally(const Instruction& store, Age age) {
    if ((age == kAbsent && words_.empty()) || !may_be_local(store)) return;
    std::vector<u32> written = known_local_words(graph_, store);
    const bool replaces = store.sources[kGuard] == kOne && graph_.access(store).bytes() >= 4;
    if (written.empty()) written = {kNone};
    for (const u32 word : written) {
      if (replaces && word != kNone) words_.erase(word);
      if (age != kAbsent) lower_to(words_, word, age);
    }
  }

  bool may_use(const Instruction& instruction) const {
    const Program& program = graph_.program;
    if (instruction.code() == Code::kMatrix)
      return program.matrices[instruction.op.detail].product != nullptr;
    if (instruction.code() == Code::kAsync)
      return program.async[instruction.op.detail].copies() ||
             is_tmem(graph_, instruction, TmemOp::Kind::kStore);
    return instruction.writes_memory() && graph_.access(instruction).space != Space::kLocal;
  }

  bool is_sure_to_use(const Instruction& user) const {
    return user.code() == Code::kMatrix || is_tmem(graph_, user, TmemOp::Kind::kStore) ||
           (user.writes_memory() && user.sources[kGuard] == kOne && !may_be_local(user));
  }

  const Graph& graph_;
  const Liveness liveness_;

  const Instruction* load_ = nullptr;
  std::map<BlockId, Holders> on_entry_;
  std::set<BlockId> work_;
  std::map<Pc, Age> users_;

  // Within one block.
  std::vector<Age> ages_;  // by register
  std::set<Reg> held_;     // includes those that have an age
  std::map<u32, Age> words_;
};

bool may_load_shared(const Graph& graph, const Instruction& instruction) {
  if (instruction.code() != Code::kLoad) return false;
  const Access& access = graph.access(instruction);
  return (access.space == Space::kShared || access.space == Space::kGeneric) && !access.route.tests_mbarrier;
}

bool loads_from_tmem(const Graph& graph, const Instruction& instruction) {
  return is_tmem(graph, instruction, TmemOp::Kind::kLoad);
}

std::vector<LoadUse> uses_of(const Graph& graph, bool (*is_load)(const Graph&, const Instruction&)) {
  std::vector<LoadUse> uses;
  ValueFlow flow(graph);
  for (BlockId block = 0; block < graph.blocks.size(); ++block) {
    for (const Instruction& load : graph.blocks[block].code) {
      if (!is_load(graph, load)) continue;
      for (const auto& [user, age] : flow.users_of(block, load)) uses.push_back({user, load.op.detail, age});
    }
  }
  std::ranges::stable_sort(uses, {}, &LoadUse::user);
  return uses;
}

}  // namespace

void find_load_uses(Graph& graph) {
  Program& program = graph.program;
  if (std::ranges::any_of(program.async, &Async::is_bulk_into_shared))
    program.load_uses = uses_of(graph, may_load_shared);
  if (std::ranges::any_of(program.async, [](const Async& op) { return op.is_tmem(); }))
    program.tmem_load_uses = uses_of(graph, loads_from_tmem);
}

}  // namespace warpsan::lower
