// In every layout, each bit of a lane's or an element's number stands for a step along the rows or columns.
#include "isa/fragments.h"

#include <algorithm>
#include <utility>

namespace warpsan::isa {
namespace {

// Gives meanings to the bits of a number, from the lowest on. `rows(2, 8)` uses two: for 2 rows, and for 4.
class Steps {
 public:
  Steps& rows(u32 first, u32 end) { return add(first, end, {.row = 1}); }
  Steps& columns(u32 first, u32 end) { return add(first, end, {.column = 1}); }
  Steps& diagonal(u32 first, u32 end) { return add(first, end, {.row = 1, .column = 1}); }
  const std::vector<Cell>& cells() const { return cells_; }

 private:
  Steps& add(u32 first, u32 end, Cell unit) {
    for (u32 step = first; step < end; step *= 2) {
      for (const Cell cell : std::vector(cells_))
        cells_.push_back({cell.row + step * unit.row, cell.column + step * unit.column});
    }
    return *this;
  }

  std::vector<Cell> cells_{Cell{}};
};

// Four lanes share a row, and each has `run` neighbours in it. Tiles of 8 rows go down to `first_rows`, then
// across, and then further down.
Fragment tiled(Element type, u32 rows, u32 columns, u32 run, u32 first_rows) {
  Steps elements;
  elements.columns(1, run)
      .rows(8, std::min(rows, first_rows))
      .columns(4 * run, columns)
      .rows(first_rows, rows);
  return {type, Steps().columns(run, 4 * run).rows(1, 8).cells(), elements.cells()};
}

u32 elements_in_word(Element type) { return std::max(32 / width_of(type), 1U); }

// The hardware has no such shape, and multiplies the transposes.
bool is_turned(Shape shape) { return shape.m == 8 && shape.n == 32; }

// The half that holds an element of an 8 by 8 matrix.
u32 half_in_fragment(u32 matrix, Cell cell, bool transposes) {
  if (transposes) std::swap(cell.row, cell.column);
  return Permutation::kHalvesInRegister * matrix + kRowsInMatrix * cell.row + cell.column;
}

u32 half_in_rows(u32 matrix, Cell cell) {
  const u32 lane = kRowsInMatrix * matrix + cell.row;
  return Permutation::kHalvesInRegister * (cell.column / 2) + 2 * lane + cell.column % 2;
}

std::vector<Cell> square() { return Steps().columns(1, 8).rows(1, 8).cells(); }

constexpr u32 kBytesInRegister = 4 * kWarpSize;

// Lane N gives the address of row N.
u32 byte_in_rows(Cell cell) { return kBytesInRegister * (cell.column / 4) + 4 * cell.row + cell.column % 4; }

// For each byte of some registers, in turn.
std::vector<Cell> cells_of_bytes(const Steps& in_word, const Steps& in_warp, const Steps& in_registers) {
  std::vector<Cell> cells;
  for (const Cell first : in_registers.cells()) {
    for (const Cell lane : in_warp.cells()) {
      for (const Cell byte : in_word.cells())
        cells.push_back({first.row + lane.row + byte.row, first.column + lane.column + byte.column});
    }
  }
  return cells;
}

}  // namespace

Fragment transposed(Fragment fragment) {
  for (Cell& cell : fragment.lanes) std::swap(cell.row, cell.column);
  for (Cell& cell : fragment.elements) std::swap(cell.row, cell.column);
  return fragment;
}

Fragment fragment_of_a(Element type, Shape shape) {
  return tiled(type, shape.m, shape.k, elements_in_word(type), 16);
}

Fragment fragment_of_b(Element type, Shape shape) {
  return transposed(tiled(type, shape.n, shape.k, elements_in_word(type), is_turned(shape) ? 16 : 8));
}

Fragment fragment_of_c(Element type, Shape shape) {
  if (is_turned(shape)) return transposed(tiled(type, shape.n, shape.m, 2, 16));
  if (shape.m > 16) return tiled(type, shape.m, shape.n, 2, 16);
  // The number of columns need not be a power of two.
  Fragment fragment = tiled(type, shape.m, std::bit_ceil(shape.n), 2, 16);
  fragment.elements.resize(shape.m * shape.n / kWarpSize);
  return fragment;
}

Fragment quad_pairs_of_a(bool is_row_major) {
  Steps lanes = is_row_major ? Steps().rows(1, 4) : Steps().columns(1, 4);
  const Steps elements = is_row_major ? Steps().columns(1, 4) : Steps().rows(1, 4);
  return {Element::kF16, lanes.rows(8, 32).rows(4, 8).cells(), elements.cells()};
}

Fragment quad_pairs_of_b(bool is_row_major) { return transposed(quad_pairs_of_a(!is_row_major)); }

Fragment quad_pairs_of_c(Element type) {
  const bool is_half = type == Element::kF16;
  Steps lanes = is_half ? Steps().rows(1, 4) : Steps().rows(1, 2).columns(2, 4);
  const Steps elements = is_half ? Steps().columns(1, 8) : Steps().columns(1, 2).rows(2, 4).columns(4, 8);
  return {type, lanes.diagonal(8, 32).rows(4, 8).cells(), elements.cells()};
}

Permutation rows_to_fragments(u32 matrices, bool transposes) {
  Permutation result{std::vector<u16>(Permutation::kHalvesInRegister * matrices)};
  for (u32 matrix = 0; matrix < matrices; ++matrix) {
    for (const Cell cell : square())
      result.origins[half_in_fragment(matrix, cell, transposes)] = half_in_rows(matrix, cell);
  }
  return result;
}

Permutation fragments_to_rows(u32 matrices, bool transposes) {
  Permutation result{std::vector<u16>(Permutation::kHalvesInRegister * kWordsInRow)};
  for (u32 matrix = 0; matrix < matrices; ++matrix) {
    for (const Cell cell : square())
      result.origins[half_in_rows(matrix, cell)] = half_in_fragment(matrix, cell, transposes);
  }
  return result;
}

Permutation transposition() {
  Permutation result;
  for (const Cell cell : square()) result.origins.push_back(half_in_fragment(0, cell, true));
  return result;
}

Permutation byte_rows_to_fragments(u32 matrices) {
  Permutation result{.unit_bits = 8};
  for (const Cell cell : cells_of_bytes(Steps().rows(1, 4), Steps().rows(4, 16).columns(1, 8),
                                        Steps().columns(8, 16).rows(16, 16 * matrices)))
    result.origins.push_back(byte_in_rows(cell));
  return result;
}

Permutation fragments_to_byte_rows(u32 matrices) {
  Permutation result{std::vector<u16>(kBytesInRegister * kWordsInRow), 8};
  u32 byte = 0;
  for (const Cell cell : cells_of_bytes(Steps().rows(1, 2).columns(8, 16), Steps().rows(2, 8).columns(1, 8),
                                        Steps().rows(8, 8 * matrices)))
    result.origins[byte_in_rows(cell)] = byte++;
  return result;
}

}  // namespace warpsan::isa
