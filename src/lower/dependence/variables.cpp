#include "lower/dependence/variables.h"

#include <algorithm>
#include <map>

#include "lower/spaces.h"

namespace warpsan::lower {

// Goes through the code once, in order. Inlined calls share the stack, so each frame is given addresses of
// its own.
class Variables::PointerTracker {
 public:
  PointerTracker(const Graph& graph, Variables& variables)
      : graph_(graph), variables_(variables), definitions_(graph.register_count()) {
    for (const Block& block : graph.blocks) {
      for (const Instruction& instruction : block.code) {
        for (const Reg reg : instruction.results) ++definitions_[reg];
      }
    }
  }

  void run() {
    for (const Block& block : graph_.blocks) {
      for (const Instruction& instruction : block.code) visit(instruction);
    }
    if (!has_unknown_address_) return;
    for (auto& [instruction, place] : variables_.places_) {
      if (place.is_local) place.words = {kFirstFrame / 4};
    }
  }

 private:
  static constexpr u32 kFirstFrame = 1 << 24;  // above shared memory
  static constexpr u32 kLongestArray = 256;    // in bytes; the rest of a longer one is not followed

  struct Frame {
    u32 begin = 0;
    u32 size = 0;
    u32 own_begin = 0;
  };

  struct Pointer {
    u32 address = 0;
    u32 frame_end = 0;
    bool is_indexed = false;  // it points somewhere from `address` on

    bool operator==(const Pointer&) const = default;
  };

  void visit(const Instruction& instruction) {
    if (instruction.code() == Code::kEnterFrame) enter_frame(instruction);
    if (instruction.role == Role::kAdd && instruction.sources.size() == 4) add(instruction);
    if (instruction.reads_memory() || instruction.writes_memory()) access(instruction);
  }

  void enter_frame(const Instruction& instruction) {
    const std::optional<u32> begin = graph_.literal_value(instruction.sources[0]);
    const std::optional<u32> size = graph_.literal_value(instruction.sources[1]);
    if (!begin || !size) return;
    frames_[instruction.origin.context].push_back({*begin, *size, next_frame_});
    next_frame_ += align_up(*size, 16U);
  }

  // The frame is that of the instruction's own function, or of one of its callers.
  std::optional<Pointer> pointer_to(u32 address, const Instruction& user) const {
    for (u32 context = user.origin.context;; context = graph_.program.contexts[context].call.context) {
      const auto own = frames_.find(context);
      for (const Frame& frame : own != frames_.end() ? std::span(own->second) : std::span<const Frame>()) {
        if (address - frame.begin < frame.size)
          return Pointer{frame.own_begin + address - frame.begin, frame.own_begin + frame.size};
      }
      if (graph_.program.contexts[context].call.instruction == nullptr) return std::nullopt;
    }
  }

  // For the generic address in the two sources from `first` on.
  std::optional<Pointer> pointer_in(const Instruction& user, u32 first) const {
    const std::optional<u32> low = graph_.literal_value(user.sources[first]);
    if (low && graph_.literal_value(user.sources[first + 1]) == kLocalWindow) return pointer_to(*low, user);
    const auto found = in_registers_.find(user.sources[first]);
    return found != in_registers_.end() ? std::optional(found->second) : std::nullopt;
  }

  void define(Reg reg, Pointer pointer) {
    if (definitions_[reg] == 1) in_registers_.emplace(reg, pointer);
  }

  void add(const Instruction& sum) {
    for (const u32 first : {0, 2}) {
      std::optional<Pointer> pointer = pointer_in(sum, first);
      if (!pointer) continue;
      const std::optional<u32> addend = graph_.literal_value(sum.sources[2 - first]);
      pointer->address += addend.value_or(0);
      pointer->is_indexed |= !addend;
      return define(sum.results[0], *pointer);
    }
  }

  void access(const Instruction& instruction) {
    const Access& access = graph_.access(instruction);
    const std::optional<u32> literal = graph_.literal_value(instruction.sources[kAddressLow]);
    const auto offset = static_cast<u32>(instruction.op.offset);
    if (access.space == Space::kShared && literal && !access.is_strong() && *literal + offset < kFirstFrame)
      return variables_.add(instruction, *literal + offset, access.bytes(), false);
    if (access.space != Space::kLocal && access.space != Space::kGeneric) return;

    const bool is_fixed = access.space == Space::kLocal && literal;
    std::optional<Pointer> pointer =
        is_fixed ? pointer_to(*literal + offset, instruction) : pointer_in(instruction, kAddressLow);
    if (pointer && !is_fixed) pointer->address += offset;
    if (pointer && pointer->address < pointer->frame_end) return access_at(instruction, *pointer);
    if (access.space != Space::kLocal) return;
    has_unknown_address_ = true;
    variables_.add(instruction, kFirstFrame, 4, true);
  }

  void access_at(const Instruction& instruction, Pointer place) {
    const Access& access = graph_.access(instruction);
    const u32 rest = std::min(place.frame_end - place.address, kLongestArray);
    variables_.add(instruction, place.address, place.is_indexed ? rest : access.bytes(), true);
    for (u32 element = 0; element < access.elements && !place.is_indexed; ++element) {
      const u32 address = place.address + element * access.element_bytes;
      if (instruction.code() == Code::kStore) {
        const std::optional<Pointer> stored =
            access.element_bytes == 8 ? pointer_in(instruction, kFirstValue + 2 * element) : std::nullopt;
        std::optional<Pointer>& kept = in_memory_.try_emplace(address, stored).first->second;
        if (kept != stored) kept.reset();
      } else if (const auto kept = in_memory_.find(address);
                 kept != in_memory_.end() && kept->second && access.element_bytes == 8) {
        define(instruction.results[size_t{2} * element], *kept->second);
      }
    }
  }

  const Graph& graph_;
  Variables& variables_;
  std::vector<u32> definitions_;              // how many each register has
  std::map<u32, std::vector<Frame>> frames_;  // by context
  u32 next_frame_ = kFirstFrame;
  std::unordered_map<Reg, Pointer> in_registers_;  // by the low half
  std::unordered_map<u32, std::optional<Pointer>> in_memory_;
  bool has_unknown_address_ = false;  // then all of local memory counts as one word
};

Variables Variables::certain(const Graph& graph) {
  Variables variables;
  for (const Block& block : graph.blocks) {
    for (const Instruction& instruction : block.code) {
      if (!instruction.is_memory() || graph.access(instruction).space != Space::kLocal) continue;
      if (const std::optional<u32> base = graph.literal_value(instruction.sources[kAddressLow]))
        variables.add(instruction, *base + instruction.op.offset, graph.access(instruction).bytes(), true);
    }
  }
  return variables;
}

Variables Variables::likely(const Graph& graph) {
  Variables variables;
  PointerTracker(graph, variables).run();
  return variables;
}

void Variables::add(const Instruction& instruction, u32 address, u32 bytes, bool is_local) {
  Place& place = places_[&instruction];
  place.is_local = is_local;
  for (u32 byte = 0; byte < bytes; byte += 4) place.words.push_back((address + byte) / 4);
}

}  // namespace warpsan::lower
