// `tcgen05.cp`, from shared memory, and `tcgen05.shift`.
#include <fmt/core.h>

#include "machine/tmem/shared_matrix.h"

namespace warpsan::machine {
namespace {

using Shape = TmemOp::Shape;

struct CopyShape {
  u32 lines = 0;
  u32 columns = 0;
};

CopyShape size_of(Shape shape) {
  if (shape == Shape::k128x256) return {128, 8};
  if (shape == Shape::k4x256) return {4, 8};
  if (shape == Shape::k128x128) return {128, 4};
  return {shape == Shape::k32x128 ? 32U : 64U, 4};
}

// The line of the source that a lane gets.
u32 line_for(Shape shape, u32 lane) {
  if (shape == Shape::k4x256) return lane / kWarpSize;
  if (shape == Shape::k64x128ToNeighbours) return lane / (2 * kWarpSize) * kWarpSize + lane % kWarpSize;
  return lane % size_of(shape).lines;
}

// Each element becomes a byte. One of 4 bits goes in the middle.
void write_line(TensorMemory& memory, TmemCell first, u32 columns, const MatrixElements& source, u32 line,
                u32 source_bits) {
  for (u32 column = 0; column < columns; ++column) {
    u32 word = 0;
    Taint taint;
    for (u32 byte = 0; byte < 4; ++byte) {
      const size_t index = 4 * (size_t{line} * columns + column) + byte;
      word |= source.values[index] << (source_bits == 4 ? 2 : 0) << 8 * byte;
      if (const Taint part = source.taint(index)) taint = merged(taint, part.with_bits(0xFFU << 8 * byte));
    }
    const TmemCell cell{first.lane, first.column + column};
    *memory.at(cell) = word;
    memory.region.set_taint(cell.offset(), 4, taint);
  }
}

}  // namespace

void copy_to_tmem(const AsyncStep& at) {
  const TmemOp& op = at.op.tmem;
  const u32 issuer = first_lane(at.lanes);
  const TmemCell first = TmemCell::at_address(at.word(Async::kTarget, issuer));
  const CopyShape size = size_of(op.shape);
  // This shape writes one lane in each quarter, and the others write all.
  const bool has_one_lane = op.shape == Shape::k4x256;
  if (first.lane >= (has_one_lane ? kWarpSize : 1))
    return at.refuse(fmt::format("its target starts at lane {}, which its shape does not allow", first.lane));
  const Result<SharedMatrix> matrix = SharedMatrix::decode(
      at.wide(Async::kSource, issuer), {.bits = op.source_bits, .depth = 4 * size.columns});
  if (!matrix) return refuse_operands(at, matrix.error());

  TmemTile tile{{first.column, size.columns}};
  tile.lanes.fill(has_one_lane ? lane_bit(first.lane) : kAllLanes);
  TmemFootprint footprint(at);
  MatrixElements source;
  for (const std::unique_ptr<Cta>& cta : blocks_of(at)) {
    TensorMemory& memory = tensor_memory_of(*cta);
    if (!footprint.write(memory, tile)) {
      spoil_tile(at.step, memory, tile);
      continue;
    }
    source.reset(size_t{4} * size.columns * size.lines);
    matrix->read(footprint, *cta, 0, size.lines, source, 0);
    for (u32 lane = first.lane; lane < kTmemLanes; lane += has_one_lane ? kWarpSize : 1)
      write_line(memory, {lane, first.column}, size.columns, source, line_for(op.shape, lane),
                 op.source_bits);
  }
  footprint.tell();
}

// In each quarter a lane gets what the next one had, and the last stays as it is.
void shift_rows(TmemFootprint& footprint, TensorMemory& memory, u32 first_column) {
  constexpr u32 kColumns = 8;
  TmemTile tile{{first_column, kColumns}, kAllTmemLanes};
  if (!footprint.read(memory, tile)) return;
  tile.lanes.fill(low_bits(kWarpSize - 1));
  footprint.write(memory, tile);
  for (u32 column = first_column; column < tile.columns.end(); ++column) {
    for (u32 lane = 0; lane < kTmemLanes; ++lane) {
      if (lane % kWarpSize == kWarpSize - 1) continue;
      const TmemCell to{lane, column};
      const TmemCell from{lane + 1, column};
      *memory.at(to) = *memory.at(from);
      memory.region.copy_taint(to.offset(), 4, memory.region.taint(from.offset(), 4));
    }
  }
}

void shift_in_tmem(const AsyncStep& at) {
  const TmemCell first = TmemCell::at_address(at.word(Async::kTarget, first_lane(at.lanes)));
  if (first.lane % kWarpSize != 0)
    return at.refuse(fmt::format("it starts at lane {}, which is not a multiple of 32", first.lane));
  if (first.lane != 0)
    return at.step.fail(Failure::Kind::kUnsupported, "a `tcgen05.shift` is supported only from lane 0");
  TmemFootprint footprint(at);
  for (const std::unique_ptr<Cta>& cta : blocks_of(at))
    shift_rows(footprint, tensor_memory_of(*cta), first.column);
  footprint.tell();
}

}  // namespace warpsan::machine
