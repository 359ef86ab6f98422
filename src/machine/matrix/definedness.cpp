#include "machine/matrix/definedness.h"

#include <algorithm>

#include "machine/matrix/operands.h"
#include "machine/matrix/selectors.h"
#include "machine/ops/access.h"

namespace warpsan::machine {
namespace {

using Slots = std::span<const lower::Slot>;

LaneMask tainted_lanes(const Step& step, lower::Slot slot) {
  return step.warp.taints[slot].lanes() | ~step.lanes;
}

bool is_tainted(const Step& step, Slots slots) {
  if (!step.warp.taints.any() && step.lanes == kAllLanes) return false;
  return std::ranges::any_of(slots, [&](lower::Slot slot) { return tainted_lanes(step, slot) != 0; });
}

Taint wholly_undefined(Step& step, TaintSource::Kind kind, u32 detail) {
  const u32 source = step.launch.taint_source({.kind = kind, .program = &step.launch.program, .pc = step.pc});
  return {.bits = ~0U, .source = source, .detail = detail};
}

// In the low bits.
Taint field_taint(Step& step, lower::Slot slot, u32 lane, u32 position, u32 width) {
  const Taint taint = has_lane(step.lanes, lane) ? step.warp.taints[slot][lane]
                                                 : wholly_undefined(step, TaintSource::Kind::kShuffle, lane);
  return taint.with_bits(taint.bits >> position & low_bits(width));
}

// Null unless the bytes are all in one variable.
const Region* region_holding(Step& step, u32 address, u32 bytes) {
  const Region* region = shared_region_near(step, address);
  const bool holds =
      region != nullptr && address >= region->address && address + bytes <= region->address + region->size;
  return holds ? region : nullptr;
}

Taint shared_taint(Step& step, u32 address, u32 bytes) {
  const Region* region = region_holding(step, address, bytes);
  if (region == nullptr) return wholly_undefined(step, TaintSource::Kind::kInvalidLoad, 0);
  const u32 offset = address - region->address;
  return sourced(step, region->taint(offset, bytes), region->object, offset);
}

class ProductTaints {
 public:
  ProductTaints(Step& step, const lower::Matrix& matrix)
      : step_(step), matrix_(matrix), product_(*matrix.product) {}

  std::vector<LaneTaints> spread(bool adds_c) {
    const u32 depth = product_.shape.k;
    if (matrix_.a_major != lower::Major::kNone) {
      add_shared(Factor::kA, rows_);
    } else {
      add_registers(matrix_.a(), product_.a, rows_, [&](u32 offset) { return row_of(offset, depth); });
    }
    if (matrix_.b_major != lower::Major::kNone) {
      add_shared(Factor::kB, columns_);
    } else {
      add_registers(matrix_.b(), product_.b, columns_, [&](u32 offset) { return offset / depth; });
    }
    if (is_tainted(step_, matrix_.selectors())) add_selectors();
    if (adds_c) add_registers(matrix_.c(), product_.c, cells_, std::identity());
    return rows_.empty() && columns_.empty() && cells_.empty() ? std::vector<LaneTaints>() : results();
  }

 private:
  // It grows only as far as it has undefined entries.
  using Table = std::vector<Taint>;

  static Taint at(const Table& table, u32 index) { return index < table.size() ? table[index] : Taint{}; }

  static void add(Table& table, u32 index, Taint taint) {
    if (!taint) return;
    if (index >= table.size()) table.resize(index + 1);
    table[index] = merged(table[index], taint);
  }

  static u32 row_of(u32 offset, u32 columns) {
    return offset / isa::kBandRows / columns * isa::kBandRows + offset % isa::kBandRows;
  }

  // Both halves of a double count as the low one.
  u32 element_at(u32 offset) const {
    return product_.d.type == isa::Element::kF64 ? offset % isa::Tiles::kHighHalves : offset;
  }

  template <typename IndexOf>
  void add_registers(Slots slots, const isa::Placement& placement, Table& table, const IndexOf& index_of) {
    if (!is_tainted(step_, slots)) return;
    for_each_field(placement, [&](u32 index, u32 position, u32 width, u32 offset) {
      for (const u32 lane : EachLane(tainted_lanes(step_, slots[index]))) {
        add(table, index_of(element_at(offset) + placement.lanes[lane]),
            field_taint(step_, slots[index], lane, position, width));
      }
    });
  }

  void add_selectors() {
    if (product_.scaling.count != 0) {
      add_scales({step_, matrix_, Factor::kA}, rows_);
      add_scales({step_, matrix_, Factor::kB}, columns_);
    }
    if (!product_.sparsity) return;
    for (const auto& fields : product_.sparsity->chunks) {
      for (u32 row = 0; row < fields.size(); ++row)
        add(rows_, row,
            field_taint(step_, matrix_.selectors()[0], fields[row].lane, fields[row].position, 4));
    }
  }

  void add_scales(const ScaleOperand& operand, Table& lines) {
    for (u32 line = 0; line < operand.lines(); ++line)
      add(lines, line,
          field_taint(step_, operand.data(), operand.lane_of(line), operand.position(), operand.width()));
  }

  void add_shared(Factor factor, Table& lines) {
    const SharedOperand operand(step_, matrix_, factor);
    const u32 bytes = operand.element_bytes();
    for (u32 piece = 0; piece < operand.addresses().size(); ++piece) {
      const u32 address = operand.addresses()[piece];
      const Region* region = region_holding(step_, address, MatrixPieces::kBytes);
      if (region != nullptr && region->is_range_defined(address - region->address, MatrixPieces::kBytes))
        continue;
      for (u32 element = 0; element < MatrixPieces::kBytes / bytes; ++element) {
        const u32 line = operand.line_of(piece, element);
        if (!at(lines, line)) add(lines, line, shared_taint(step_, address + element * bytes, bytes));
      }
    }
  }

  std::vector<LaneTaints> results() const {
    std::vector<LaneTaints> taints(matrix_.results.size());
    const u32 columns = product_.shape.n;
    for_each_field(product_.d, [&](u32 index, u32 position, u32 width, u32 offset) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        const u32 cell = element_at(offset) + product_.d.lanes[lane];
        const Taint factors =
            merged(at(rows_, row_of(cell, columns)), at(columns_, cell / isa::kBandRows % columns));
        Taint taint = merged(at(cells_, cell), factors);
        if (!taint) continue;
        taint.is_spent = 1;
        taints[index].set(lane, merged(taints[index][lane], taint.with_bits(low_bits(width) << position)));
      }
    });
    return taints;
  }

  Step& step_;
  const lower::Matrix& matrix_;
  const isa::Product& product_;
  Table rows_;
  Table columns_;
  Table cells_;  // of C, by their offsets in its tile
};

}  // namespace

std::vector<LaneTaints> permuted_taints(Step& step, const lower::Matrix& matrix) {
  if (!is_tainted(step, matrix.sources)) return {};
  const u32 width = matrix.permutation->unit_bits;
  const u32 in_word = 32 / width;
  const u32 in_register = in_word * kWarpSize;
  std::vector<LaneTaints> taints(matrix.results.size());
  const std::vector<u16>& origins = matrix.permutation->origins;
  for (u32 unit = 0; unit < origins.size(); ++unit) {
    const u32 origin = origins[unit];
    const Taint taint = field_taint(step, matrix.sources[origin / in_register],
                                    origin % in_register / in_word, origin % in_word * width, width);
    if (!taint) continue;
    LaneTaints& result = taints[unit / in_register];
    const u32 lane = unit % in_register / in_word;
    result.set(lane, merged(result[lane], taint.with_bits(taint.bits << unit % in_word * width)));
  }
  return taints;
}

std::vector<LaneTaints> product_taints(Step& step, const lower::Matrix& matrix, bool adds_c) {
  return ProductTaints(step, matrix).spread(adds_c);
}

}  // namespace warpsan::machine
