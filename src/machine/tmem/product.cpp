// One `tcgen05.mma`.
//
// Each band of 16 lanes works by itself. It has its rows of A from its block's shared memory or from its own
// lanes, and it finds metadata and scale factors in its own quarter. In a pair, each block has half of B's
// columns, and all the bands use both halves. A sparse A is filled out with zeros.
//
// An undefined element makes its whole row or column of D undefined.
#include "isa/product.h"

#include <fmt/core.h>

#include "machine/tmem/product_form.h"

namespace warpsan::machine {
namespace {

using Band = ProductForm::Band;
using isa::kBandRows;

// A line of A has 32 bytes.
constexpr u32 kColumnsOfA = 8;
// Of 4 bits, for each row.
constexpr u32 kFewestMetadataEntries = 8;

class TmemProduct {
 public:
  TmemProduct(const AsyncStep& at, const ProductForm& form)
      : at_(at),
        step_(at.step),
        op_(at.op.tmem),
        form_(form),
        target_(at.step.launch.device.settings.vector_target),
        depth_(form.arithmetic.depth),
        d_(TmemCell::at_address(operand(Async::kTarget))),
        bands_(form.bands(d_.lane)),
        footprint_(at) {}

  Result<void> run() {
    if (Result<void> valid = check_lanes().and_then([&] { return read_b(); }); !valid) return valid;
    if (!op_.has_a_in_tmem) {
      const Result<SharedMatrix> matrix = SharedMatrix::decode(wide_operand(Async::kSource), form_.a.format);
      if (!matrix) return tl::unexpected(matrix.error());
      shared_a_ = *matrix;
    }
    for (const std::unique_ptr<Cta>& cta : blocks_of(at_)) multiply_in(*cta);
    const u32 shape = form_.rows << 16 | form_.columns << 4 | static_cast<u32>(op_.family);
    footprint_.tell(u64{shape} << 32 | d_.address());
    return metadata_verdict_;
  }

 private:
  u32 operand(u32 position) const { return at_.word(position, first_lane(at_.lanes)); }
  u64 wide_operand(u32 position) const { return at_.wide(position, first_lane(at_.lanes)); }
  u32 value(u32 position) const { return operand(Async::kValues + position); }
  u64 wide_value(u32 position) const { return wide_operand(Async::kValues + position); }
  TmemCell a_cell() const { return TmemCell::at_address(operand(Async::kSource)); }
  TmemCell metadata_cell() const { return TmemCell::at_address(value(TmemOp::kMetadata)); }
  // Libraries keep the id of a scale factor in the top two bits of its address.
  TmemCell scale_cell(u32 position) const { return TmemCell::at_address(value(position) & low_bits(30)); }

  Result<void> check_lanes() const {
    if (d_.lane != 0 && (!form_.has_idle_lanes || d_.lane != kBandRows))
      return invalid(fmt::format("its D starts at lane {}, which its shape does not allow", d_.lane));
    if ((op_.has_a_in_tmem && a_cell().lane != d_.lane) || (op_.is_sparse && metadata_cell().lane != d_.lane))
      return invalid("its A and its metadata have to start at the same lane as its D");
    if (op_.scales != 0 && (scale_cell(TmemOp::kScaleA).lane != 0 || scale_cell(TmemOp::kScaleB).lane != 0))
      return invalid("its scale factors have to start at lane 0");
    return {};
  }

  Result<void> read_b() {
    const Result<SharedMatrix> matrix = SharedMatrix::decode(wide_value(TmemOp::kB), form_.b.format);
    if (!matrix) return tl::unexpected(matrix.error());
    const ZeroColumnMask mask(op_.is_weight_stationary ? wide_value(TmemOp::kMask) : 0);
    const u32 run = form_.band_columns();
    const auto is_used = [&](u32 column) { return !mask.hides(column / run, column % run); };
    MatrixElements elements;
    elements.reset(size_t{form_.columns} * depth_);
    const u32 share = form_.columns / op_.blocks;
    u32 first = 0;
    for (const std::unique_ptr<Cta>& cta : blocks_of(at_)) {
      for (u32 begin = 0, end = 0; begin < share; begin = ++end) {
        while (end < share && is_used(first + end)) ++end;
        if (end != begin)
          matrix->read(footprint_, *cta, mask.shift() + begin, end - begin, elements, first + begin);
      }
      first += share;
    }
    b_.assign(form_.b.type, elements.values, false, target_);
    for (u32 column = 0; column < form_.columns; ++column)
      b_taints_.push_back(elements.any_taint(size_t{column} * depth_, depth_));
    return {};
  }

  LaneMask enabled_lanes(const Cta& cta, u32 quarter) const {
    if (op_.is_weight_stationary) return kAllLanes;
    return ~value(TmemOp::kMask + cta.rank % op_.blocks * kTmemQuarters + quarter);
  }

  TmemLanes lanes_of_bands() const {
    TmemLanes lanes{};
    for (const Band& band : bands_)
      lanes[band.lane / kWarpSize] |= low_bits(kBandRows) << band.lane % kWarpSize;
    return lanes;
  }

  // Each stands for two stored elements, or one of `tf32`, or four of packed 4-bit ones.
  u32 metadata_entries() const {
    return form_.a.format.bits > 8 ? kFewestMetadataEntries : 2 * kFewestMetadataEntries;
  }

  // Returns whether all of it is allocated.
  bool announce_reads(TensorMemory& memory) {
    const TmemLanes lanes = lanes_of_bands();
    bool is_valid = !op_.has_a_in_tmem || footprint_.read(memory, {{a_cell().column, kColumnsOfA}, lanes});
    if (op_.is_sparse) {
      const Columns columns{metadata_cell().column + form_.metadata_column,
                            metadata_entries() / kFewestMetadataEntries};
      is_valid = is_valid && footprint_.read(memory, {columns, lanes});
    }
    for (const Band& band : op_.scales != 0 ? std::span(bands_) : std::span<const Band>()) {
      is_valid = is_valid &&
                 footprint_.read(memory, {{a_scale_cell(band).column, 1}, lanes_from(band.lane, kBandRows)});
      if (band.lane % kWarpSize != 0) continue;
      for (u32 column = 0; column < form_.band_columns(); column += kWarpSize) {
        const TmemLanes used = lanes_from(band.lane, std::min(form_.band_columns() - column, kWarpSize));
        is_valid = is_valid && footprint_.read(memory, {{b_scale_cell(band, column).column, 1}, used});
      }
    }
    return is_valid;
  }

  void multiply_in(Cta& cta) {
    TensorMemory& memory = tensor_memory_of(cta);
    TmemTile d{{d_.column, form_.band_columns()}, lanes_of_bands()};
    for (u32 quarter = 0; quarter < kTmemQuarters; ++quarter) d.lanes[quarter] &= enabled_lanes(cta, quarter);
    if (!announce_reads(memory) || !footprint_.write(memory, d)) return spoil_tile(step_, memory, d);
    if (shared_a_) {
      rows_.reset(size_t{form_.rows} * form_.a.format.depth);
      shared_a_->read(footprint_, cta, 0, form_.rows, rows_, 0);
    }
    for (const Band& band : bands_) {
      prepare_a(memory, band);
      if (op_.scales != 0 && band.lane % kWarpSize == 0) scale_b(memory, band);
      accumulate(memory, band, d.lanes[band.lane / kWarpSize] >> band.lane % kWarpSize & low_bits(kBandRows));
    }
    if (op_.shifts_a) shift_rows(footprint_, memory, a_cell().column);
  }

  // In tensor memory an element of 6 bits has the low part of a byte, and an unpacked one of 4 bits the
  // middle.
  void read_row_from_tmem(TensorMemory& memory, u32 lane, std::span<u32> row, Taint& taint) {
    const u32 bits = form_.a.format.bits;
    const u32 per_cell = row.size() / kColumnsOfA;
    const u32 step = 32 / per_cell;
    const u32 padding = bits == 4 && step == 8 ? 2 : 0;
    for (u32 column = 0; column < kColumnsOfA; ++column) {
      const TmemCell cell{lane, a_cell().column + column};
      taint = merged(taint, cell_taint(step_, memory, cell));
      for (u32 i = 0; i < per_cell; ++i)
        row[column * per_cell + i] = *memory.at(cell) >> (i * step + padding) & low_bits(bits);
    }
  }

  // For 16- and 32-bit types, rows 8 apart share two cells: one for each half of their entries.
  u32 metadata_entry(TensorMemory& memory, const Band& band, u32 row, u32 entry, Taint& taint) {
    const u32 column = metadata_cell().column + form_.metadata_column;
    const bool is_interleaved = metadata_entries() == kFewestMetadataEntries;
    const TmemCell cell = is_interleaved ? TmemCell{band.lane + row % 8 + entry / 4 * 8, column}
                                         : TmemCell{band.lane + row, column + entry / 8};
    const u32 position = 4 * (is_interleaved ? entry % 4 + row / 8 * 4 : entry % 8);
    const Taint found = cell_taint(step_, memory, cell);
    taint = merged(taint, found.with_bits(found.bits >> position & 0xF));
    return *memory.at(cell) >> position & 0xF;
  }

  // Libraries pad a tile with zeros, and its metadata too. So an entry counts only if it places something.
  void check_entry(u32 indices, std::span<const u32> placed, u32 row) {
    constexpr u32 kForOneElement = 1 << 0b0100 | 1 << 0b1110;
    constexpr u32 kForMore =
        kForOneElement | 1 << 0b1000 | 1 << 0b1100 | 1 << 0b1001 | 1 << 0b1101 | 1 << 0b0110;
    const u32 allowed = placed.size() == 1 ? kForOneElement : kForMore;
    if ((allowed >> indices & 1) != 0 || !metadata_verdict_) return;
    if (std::ranges::all_of(placed, [](u32 element) { return element == 0; })) return;
    metadata_verdict_ = invalid(fmt::format(
        "the metadata for row {} of its A has {:#06b}, which names no valid places", row, indices));
  }

  // An entry has two indices of 2 bits. Each places half of its elements; a `tf32` counts as two halves.
  void spread_row(TensorMemory& memory, const Band& band, u32 row, std::span<const u32> stored) {
    const u32 per_entry = stored.size() / metadata_entries();
    for (u32 entry = 0; entry < metadata_entries(); ++entry) {
      const u32 indices = metadata_entry(memory, band, row, entry, a_taints_[row]);
      if (!a_taints_[row])
        check_entry(indices, stored.subspan(size_t{entry} * per_entry, per_entry), band.row + row);
      for (u32 i = 0; i < per_entry; ++i) {
        const u32 half = per_entry / 2;
        const u32 place = half == 0 ? (indices & 3) / 2 : (indices >> i / half * 2 & 3) * half + i % half;
        a_elements_[(2 * entry * per_entry + place) * kBandRows + row] = stored[entry * per_entry + i];
      }
    }
  }

  void prepare_a(TensorMemory& memory, const Band& band) {
    const u32 stored_depth = form_.a.format.depth;
    a_elements_.assign(size_t{depth_} * kBandRows, 0);
    a_taints_.fill({});
    std::vector<u32> from_tmem(op_.has_a_in_tmem ? stored_depth : 0);
    for (u32 row = 0; row < kBandRows; ++row) {
      std::span<const u32> stored = from_tmem;
      if (op_.has_a_in_tmem) {
        read_row_from_tmem(memory, band.lane + row, from_tmem, a_taints_[row]);
      } else {
        const size_t first = size_t{band.row + row} * stored_depth;
        stored = std::span(rows_.values).subspan(first, stored_depth);
        a_taints_[row] = rows_.any_taint(first, stored_depth);
      }
      if (op_.is_sparse) spread_row(memory, band, row, stored);
      for (u32 k = 0; !op_.is_sparse && k < depth_; ++k) a_elements_[k * kBandRows + row] = stored[k];
    }
    a_.assign(form_.a.type, a_elements_, form_.negates, target_);
    if (op_.scales != 0) scale_a(memory, band);
  }

  // A column has the scale factors of 32 rows of A, or 32 columns of B.
  TmemCell a_scale_cell(const Band& band, u32 row = 0) const {
    return {band.lane + row, scale_cell(TmemOp::kScaleA).column + band.row / kWarpSize};
  }
  TmemCell b_scale_cell(const Band& band, u32 column) const {
    return {band.lane + column % kWarpSize, scale_cell(TmemOp::kScaleB).column + column / kWarpSize};
  }

  // Gives each element of a line its scale factor. They lie `step` apart in `scales`.
  void read_scales(TensorMemory& memory, TmemCell cell, u32 first_byte, u8* scales, size_t step,
                   Taint& taint) {
    const u32 word = *memory.at(cell) >> 8 * first_byte;
    const Taint found = cell_taint(step_, memory, cell);
    taint = merged(taint, found.with_bits(found.bits >> 8 * first_byte & low_bits(8 * op_.scales)));
    const u32 block = depth_ / op_.scales;
    for (u32 scale = 0; scale < op_.scales; ++scale) {
      for (u32 k = scale * block; k < (scale + 1) * block; ++k) scales[k * step] = word >> 8 * scale;
    }
  }

  void scale_a(TensorMemory& memory, const Band& band) {
    std::vector<u8> scales(a_elements_.size());
    for (u32 row = 0; row < kBandRows; ++row)
      read_scales(memory, a_scale_cell(band, row), form_.a.scale_byte, &scales[row], kBandRows,
                  a_taints_[row]);
    a_.scale(form_.scale_type, scales, target_);
  }

  // For the first band of a quarter, and the next.
  void scale_b(TensorMemory& memory, const Band& band) {
    std::vector<u8> scales(size_t{form_.columns} * depth_);
    scaled_b_taints_ = b_taints_;
    for (u32 column = 0; column < form_.band_columns(); ++column) {
      const size_t line = band.first_column + column;
      read_scales(memory, b_scale_cell(band, column), form_.b.scale_byte, &scales[line * depth_], 1,
                  scaled_b_taints_[line]);
    }
    // Every quarter is meant to have the same.
    if (scales == b_scales_) return;
    b_scales_ = std::move(scales);
    scaled_b_ = b_;
    scaled_b_.scale(form_.scale_type, b_scales_, target_);
  }

  void accumulate(TensorMemory& memory, const Band& band, LaneMask rows) {
    const bool adds_d = value(TmemOp::kAddsD) != 0;
    const u32 columns = form_.band_columns();
    sums_.assign(size_t{columns} * kBandRows, 0);
    for (size_t column = 0; adds_d && column < columns; ++column)
      std::copy_n(memory.at(d_cell(band, 0, column)), kBandRows, &sums_[column * kBandRows]);
    isa::multiply_band(form_.arithmetic, a_, op_.scales != 0 ? scaled_b_ : b_, band.first_column, sums_,
                       target_);

    const std::vector<Taint>& b_taints = op_.scales != 0 ? scaled_b_taints_ : b_taints_;
    const bool are_rows_plain =
        rows == low_bits(kBandRows) && std::ranges::all_of(a_taints_, [](Taint taint) { return !taint; });
    for (size_t column = 0; column < columns; ++column) {
      const TmemCell first = d_cell(band, 0, column);
      const Taint of_b = b_taints[band.first_column + column];
      const bool was_defined = memory.region.is_range_defined(first.offset(), 4 * kBandRows);
      if (are_rows_plain && !of_b && (was_defined || !adds_d)) {
        std::copy_n(&sums_[column * kBandRows], kBandRows, memory.at(first));
        if (!was_defined) memory.region.define_words(first.offset(), kBandRows);
        continue;
      }
      for (const u32 row : EachLane(rows))
        write_sum(memory, d_cell(band, row, column), sums_[column * kBandRows + row],
                  merged(a_taints_[row], of_b), adds_d);
    }
  }

  TmemCell d_cell(const Band& band, u32 row, u32 column) const {
    return {band.lane + row, d_.column + column};
  }

  void write_sum(TensorMemory& memory, TmemCell cell, u32 sum, Taint taint, bool adds_d) {
    const u32 bytes = form_.arithmetic.sum == isa::SumType::kF16 ? 2 : 4;
    if (adds_d) taint = merged(cell_taint(step_, memory, cell, bytes), taint);
    taint.is_spent = 1;
    *memory.at(cell) = sum;
    memory.region.set_taint(cell.offset(), 4, taint.with_bits(taint ? low_bits(8 * bytes) : 0));
  }

  const AsyncStep& at_;
  Step& step_;
  const TmemOp& op_;
  const ProductForm& form_;
  VectorTarget target_;
  u32 depth_;
  TmemCell d_;
  const std::vector<Band> bands_;
  TmemFootprint footprint_;

  isa::DecodedFactor b_;
  std::vector<Taint> b_taints_;  // by column
  std::optional<SharedMatrix> shared_a_;
  Result<void> metadata_verdict_;

  // Of the present block, quarter or band.
  MatrixElements rows_;
  std::vector<u8> b_scales_;
  isa::DecodedFactor scaled_b_;
  std::vector<Taint> scaled_b_taints_;
  std::vector<u32> a_elements_;
  isa::DecodedFactor a_;
  std::array<Taint, kBandRows> a_taints_;
  std::vector<u32> sums_;
};

}  // namespace

void multiply_in_tmem(const AsyncStep& at) {
  const u32 descriptor = at.word(u32{Async::kValues} + TmemOp::kDescriptor, first_lane(at.lanes));
  const Result<void> done =
      ProductForm::decode(at.op.tmem, descriptor).and_then([&](const ProductForm& form) {
        return TmemProduct(at, form).run();
      });
  if (!done) refuse_operands(at, done.error());
}

}  // namespace warpsan::machine
