// The operands of a kMatrix operation, which are too many for an Op.
//
// It works on the registers of a whole warp, and always comes straight after the kCollective at which the
// lanes meet. A result may share its slot with any source.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "isa/computation.h"

namespace warpsan::isa {
struct Permutation;
struct Product;
}  // namespace warpsan::isa

namespace warpsan::lower {

// How `wgmma` finds A or B in shared memory.
enum class Major : u8 { kNone, kK, kMn };

struct Matrix {
  // A scaled product's selectors end with these for A, and then for B. A sparse one's start with its
  // metadata.
  enum ScaleOperand : u8 { kScaleData, kScaleByte, kScaleThread, kScaleOperands };

  // It has one of these two.
  std::shared_ptr<const isa::Permutation> permutation;
  std::shared_ptr<const isa::Product> product;

  std::vector<isa::Slot> results;
  // For a product: A, B, the selectors, C, and a predicate that says whether C is added. An operand in shared
  // memory is both halves of its descriptor.
  std::vector<isa::Slot> sources;
  u8 a_slots = 0;
  u8 b_slots = 0;
  u8 selector_slots = 0;
  Major a_major = Major::kNone;
  Major b_major = Major::kNone;

  bool is_wgmma() const { return b_major != Major::kNone; }
  std::span<const isa::Slot> a() const { return std::span(sources).first(a_slots); }
  std::span<const isa::Slot> b() const { return std::span(sources).subspan(a_slots, b_slots); }
  bool has_selectors() const { return selector_slots != 0; }
  std::span<const isa::Slot> selectors() const {
    return std::span(sources).subspan(a_slots + b_slots, selector_slots);
  }
  std::span<const isa::Slot> c() const {
    return {sources.begin() + a_slots + b_slots + selector_slots, sources.end() - 1};
  }
  isa::Slot adds_c() const { return sources.back(); }
};

}  // namespace warpsan::lower
