// Finds the operations that may read the result of a `wgmma` before a wait has covered it. Copies pass such a
// result on without reading it, as the assembler gives both ends one register. Whether the product is still
// in flight is then checked as the kernel runs, so a path that is never taken raises no alarm.
//
// Unoptimised code keeps its accumulators in local memory. A word with a known address is then followed as a
// register is. A load from any other address is compared with those words as the kernel runs, and its value
// is followed to the end of its basic block.
#include <algorithm>
#include <set>

#include "lower/liveness.h"
#include "lower/local_words.h"
#include "lower/passes.h"

namespace warpsan::lower {
namespace {

// Products, with the fewest commits since each.
using Products = std::map<u32, u32>;
// A register, or with this bit a word of local memory.
using Place = u32;
constexpr Place kLocalBit = kConstantBit;
// What each place may hold.
using Pending = std::map<Place, Products>;

constexpr u32 kMostCommits = 64;

// Returns whether `into` has changed.
bool merge(Products& into, const Products& products) {
  bool has_changed = false;
  for (const auto& [product, commits] : products) {
    const auto [entry, is_new] = into.try_emplace(product, commits);
    has_changed |= is_new || commits < entry->second;
    entry->second = std::min(entry->second, commits);
  }
  return has_changed;
}

bool only_moves(const Instruction& instruction) {
  return instruction.role == Role::kCopy || instruction.role == Role::kSelect;
}

// A `wgmma` may add to a result that is still in flight.
std::span<const Reg> sources_read_by(const Program& program, const Instruction& instruction) {
  const std::span<const Reg> sources = instruction.sources;
  return instruction.role == Role::kWgmma ? sources.first(program.matrices[instruction.op.detail].a_slots)
                                          : sources;
}

class Walk {
 public:
  Walk(const Graph& graph, Pending pending)
      : graph_(graph), program_(graph.program), pending_(std::move(pending)) {}

  const Pending& pending() const { return pending_; }
  bool has_any_in_memory() const { return pending_.lower_bound(kLocalBit) != pending_.end(); }

  // Returns the products whose results the instruction reads.
  Products pass(const Instruction& instruction) {
    if (instruction.code() == Code::kAsync) pass_group_step(program_.async[instruction.op.detail]);
    Products read;
    for (const Reg reg : sources_read_by(program_, instruction)) {
      if (!is_constant(reg)) merge(read, held_in(reg));
    }
    std::vector<Place> targets = instruction.results;
    const std::vector<u32> words = known_local_words(graph_, instruction);
    for (const u32 word : words) {
      if (instruction.reads_memory()) merge(read, held_in(kLocalBit | word));
      if (instruction.writes_memory()) targets.push_back(kLocalBit | word);
    }

    const bool is_product = instruction.role == Role::kWgmma;
    if (is_product) product_location_ = instruction.origin.instruction->location;
    const bool passes_on =
        only_moves(instruction) || is_output(instruction) || (has_any_in_memory() && !words.empty());
    for (const Place target : targets) {
      pending_.erase(target);
      if (is_product) pending_[target] = {{instruction.op.detail, 0}};
      if (passes_on && !read.empty()) pending_[target] = read;
    }
    if (passes_on) read.clear();
    return read;
  }

 private:
  const Products& held_in(Place place) const {
    static const Products none;
    const auto found = pending_.find(place);
    return found != pending_.end() ? found->second : none;
  }

  // Unoptimised code stores the outputs of an `asm` statement at once, as a part of that statement.
  bool is_output(const Instruction& instruction) const {
    return instruction.code() == Code::kStore && product_location_ != ptx::kNone &&
           instruction.origin.instruction->location == product_location_;
  }

  void pass_group_step(const Async& step) {
    if (step.queue != Queue::kProducts) return;
    for (auto& [place, products] : pending_) {
      if (step.kind == Async::Kind::kWait)
        std::erase_if(products, [&](const auto& product) { return product.second > step.number; });
      for (auto& [product, commits] : products)
        commits += step.kind == Async::Kind::kCommit && commits < kMostCommits ? 1 : 0;
    }
    std::erase_if(pending_, [](const auto& entry) { return entry.second.empty(); });
  }

  const Graph& graph_;
  const Program& program_;
  Pending pending_;
  u32 product_location_ = ptx::kNone;
};

std::vector<Pending> pending_on_entry(const Graph& graph) {
  const Liveness liveness(graph);
  std::vector<Pending> on_entry(graph.blocks.size());
  std::set<BlockId> work;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) work.insert(id);
  while (!work.empty()) {
    const BlockId id = work.extract(work.begin()).value();
    Walk walk(graph, on_entry[id]);
    graph.budget.visit(graph.blocks[id].code.size() + on_entry[id].size());
    for (const Instruction& instruction : graph.blocks[id].code) walk.pass(instruction);
    for (const BlockId next : graph.blocks[id].next) {
      for (const auto& [place, products] : walk.pending()) {
        const bool is_live = place >= kLocalBit || liveness.is_live_in(next, place);
        if (is_live && merge(on_entry[next][place], products)) work.insert(next);
      }
    }
  }
  return on_entry;
}

// Puts the checks into a copy of one block's code.
class BlockWatch {
 public:
  BlockWatch(Graph& graph, const Pending& on_entry) : graph_(graph), walk_(graph, on_entry) {}

  std::vector<Instruction> watch(const Block& block) {
    for (const Instruction& instruction : block.code) {
      origin_ = instruction.origin;
      // A matrix operation stays right behind its meeting.
      place_ = code_.size() - (instruction.code() == Code::kMatrix ? 1 : 0);
      check_sure_reads(instruction);
      check_possible_reads(instruction);
      code_.push_back(instruction);
    }
    return std::move(code_);
  }

 private:
  // What a register holds in the lanes where a predicate is true.
  struct Possible {
    Reg predicate = kOne;
    Products products;
  };

  void insert(Instruction instruction) {
    instruction.origin = origin_;
    code_.insert(code_.begin() + static_cast<s64>(place_++), std::move(instruction));
  }

  Reg compute(std::string_view spelling, Reg first, Reg second) {
    const Reg result = graph_.new_register();
    insert(graph_.computation(spelling, {result}, {first, second}, 2));
    return result;
  }

  void touch(u32 product, u32 commits, Reg predicate) {
    std::vector<Async>& async = graph_.program.async;
    insert({.op = {.code = Code::kAsync, .detail = static_cast<u32>(async.size())}, .sources = {predicate}});
    async.push_back({.kind = Async::Kind::kTouch, .field = static_cast<u8>(commits), .number = product});
  }

  void check_sure_reads(const Instruction& instruction) {
    const bool may_move = instruction.code() == Code::kStore && walk_.has_any_in_memory();
    for (const auto& [product, commits] : walk_.pass(instruction)) {
      if (may_move) {
        touch(product, commits, unless_local(instruction, kOne));
      } else if (merge(watched_, {{product, commits}})) {
        touch(product, commits, kOne);
      }
    }
    if (instruction.code() == Code::kMatrix) watched_.erase(instruction.op.detail);
  }

  void check_possible_reads(const Instruction& instruction) {
    if (!walk_.has_any_in_memory()) return possible_.clear();
    std::vector<Possible> read;
    for (const Reg reg : sources_read_by(graph_.program, instruction)) {
      if (possible_.contains(reg)) std::ranges::copy(possible_[reg], std::back_inserter(read));
    }
    if (!only_moves(instruction)) {
      for (const auto& [predicate, products] : std::exchange(read, {})) {
        for (const auto& [product, commits] : products)
          touch(product, commits, unless_local(instruction, predicate));
      }
    }
    if (instruction.code() == Code::kLoad && known_local_words(graph_, instruction).empty())
      read = possibly_loaded_by(instruction);
    for (const Reg reg : instruction.results) possible_[reg] = read;
  }

  // A predicate, or a constant where the instruction's space says all.
  Reg is_local(const Instruction& access) {
    const Space space = graph_.access(access).space;
    if (space != Space::kGeneric) return space == Space::kLocal ? kOne : kZero;
    return compute("setp.eq.u32", access.sources[kAddressHigh], graph_.literal(kLocalWindow));
  }

  // A store to local memory only moves its value.
  Reg unless_local(const Instruction& instruction, Reg predicate) {
    if (instruction.code() != Code::kStore) return predicate;
    return compute("and.pred", predicate, compute("xor.pred", is_local(instruction), kOne));
  }

  // One for each run of words that hold the same.
  std::vector<Possible> possibly_loaded_by(const Instruction& load) {
    std::vector<Possible> loaded;
    const Reg local = is_local(load);
    const Pending& pending = walk_.pending();
    for (auto next = pending.lower_bound(kLocalBit); local != kZero && next != pending.end();) {
      const auto& [first, products] = *next;
      u32 words = 0;
      for (; next != pending.end() && next->first == first + words && next->second == products; ++next)
        ++words;
      const u32 begin = 4 * (first & ~kLocalBit);
      const Reg offset =
          compute("add.u32", load.sources[kAddressLow], graph_.literal(load.op.offset - begin));
      const Reg is_within = compute("setp.lt.u32", offset, graph_.literal(4 * words));
      loaded.push_back({compute("and.pred", local, is_within), products});
    }
    return loaded;
  }

  Graph& graph_;
  Walk walk_;
  Products watched_;  // since they were last issued
  std::map<Reg, std::vector<Possible>> possible_;
  std::vector<Instruction> code_;
  // Of the checks for the present instruction.
  size_t place_ = 0;
  Origin origin_;
};

}  // namespace

void watch_accumulators(Graph& graph) {
  if (std::ranges::none_of(graph.program.matrices, &Matrix::is_wgmma)) return;
  const std::vector<Pending> on_entry = pending_on_entry(graph);
  std::vector<std::vector<Instruction>> watched(graph.blocks.size());
  for (BlockId id = 0; id < graph.blocks.size(); ++id)
    watched[id] = BlockWatch(graph, on_entry[id]).watch(graph.blocks[id]);
  for (BlockId id = 0; id < graph.blocks.size(); ++id) graph.blocks[id].code = std::move(watched[id]);
}

}  // namespace warpsan::lower
