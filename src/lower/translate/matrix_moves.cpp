// `ldmatrix`, `stmatrix`, `movmatrix`, `wmma.load` and `wmma.store`. Their accesses are ordinary ones, and
// the lanes meet after loading and before storing.
#include <algorithm>
#include <map>

#include "lower/translate/instructions.h"
#include "lower/translate/matrices.h"

namespace warpsan::lower {
namespace {

Reg lane_number(Graph& graph) {
  return graph.constant({Constant::Kind::kSpecial, static_cast<u32>(Special::kLaneId)});
}

void emit_permutation(Builder& builder, isa::Permutation permutation, Words results, Words sources) {
  emit_matrix(builder, {.permutation = std::make_shared<const isa::Permutation>(std::move(permutation))},
              std::move(results), std::move(sources));
}

// What an `ldmatrix` or a `stmatrix` moves. Each row is 16 bytes of shared memory.
struct RowMove {
  u32 rows = 0;
  u32 element_bits = 8;  // fewer are packed at the start of their row, and each gets a byte
  isa::Permutation permutation;

  u32 registers() const { return rows / isa::kRowsInMatrix; }
};

RowMove take_row_move(Statement& statement) {
  const bool loads = statement.is("ldmatrix");
  statement.take("sync");
  statement.take("aligned");
  const u32 count = statement.require<u32>({{"x1", 1}, {"x2", 2}, {"x4", 4}});
  const u32 rows = count * isa::kRowsInMatrix;
  const bool transposes = statement.take("trans");
  if (statement.take("m8n8") && statement.take("b16"))
    return {rows, 16,
            loads ? isa::rows_to_fragments(count, transposes) : isa::fragments_to_rows(count, transposes)};
  const bool unpacks = loads && statement.take("b8x16");
  const u32 bits = unpacks ? statement.require<u32>({{"b6x16_p32", 6}, {"b4x16_p64", 4}})
                           : statement.require<u32>({{"b8", 8}});
  if (unpacks && !transposes && statement.take("m8n16"))
    return {rows, bits, isa::rows_to_fragments(count, false)};
  if (!transposes || !statement.take(loads ? "m16n16" : "m16n8") || (loads && count > 2))
    statement.fail_form();
  if (loads) return {2 * rows, bits, isa::byte_rows_to_fragments(count)};
  return {rows, bits, isa::fragments_to_byte_rows(count)};
}

// Gives each of a row's 16 elements the low bits of a byte. The padding has no part in the result.
Words unpack_row(Builder& builder, const Words& row, u32 bits) {
  Graph& graph = builder.graph;
  // Keeps the bits of `mask`, and moves the `width` bits above each run of them up to `distance` from its
  // start.
  const auto part = [&](Reg word, u32 mask, u32 width, u32 distance) {
    const Reg moved = builder.compute("shl.b32", {word, graph.literal(distance - width)});
    return builder.compute("or.b32", {builder.compute("and.b32", {word, graph.literal(mask)}),
                                      builder.compute("and.b32", {moved, graph.literal(mask << distance)})});
  };
  Words bytes;
  for (u32 position = 0; position < 16 * bits; position += 4 * bits) {
    const Reg four = builder.compute(
        "shf.r.wrap.b32",
        {row[position / 32], row[(position + 4 * bits - 1) / 32], graph.literal(position % 32)});
    bytes.push_back(part(part(four, low_bits(2 * bits), 2 * bits, 16), low_bits(bits) * 0x10001, bits, 8));
  }
  return bytes;
}

// A matrix in memory is a number of lines, a stride apart. Here they are called its rows.
class FragmentTransfer {
 public:
  FragmentTransfer(Builder& builder, isa::Fragment fragment, bool is_row_major)
      : builder_(builder), fragment_(std::move(fragment)), width_(isa::width_of(fragment_.type)) {
    if (!is_row_major) fragment_ = isa::transposed(fragment_);
    const std::vector<isa::Cell>& cells = fragment_.elements;
    while (run_ < cells.size() && cells[run_].row == 0 && cells[run_].column == run_) ++run_;
  }

  // What a lane moves at once.
  u32 piece_bits() const { return run_ * width_; }

  // In bytes, if the rows follow each other.
  Reg packed_stride() const {
    const auto last = [](const std::vector<isa::Cell>& cells) {
      return std::ranges::max(cells, {}, &isa::Cell::column).column;
    };
    return builder_.graph.literal((last(fragment_.lanes) + last(fragment_.elements) + 1) * width_ / 8);
  }

  Reg stride_in_bytes(Reg elements) const {
    const u32 bits = fragment_.type == isa::Element::kB1 ? 1 : width_;
    return bits < 8 ? builder_.compute("shr.u32", {elements, literal(std::countr_zero(8 / bits))})
                    : builder_.compute("mul.lo.u32", {elements, literal(bits / 8)});
  }

  // Works out where each lane's first element is.
  void locate(const Access& access, Address address, Reg stride) {
    access_ = access;
    stride_ = stride;
    offset_ = address.offset;
    const Reg lane = lane_number(builder_.graph);
    const Reg in_quad = builder_.compute("and.b32", {lane, literal(3)});
    const Reg quad = builder_.compute("shr.u32", {lane, literal(2)});
    for (const auto& [count, step] :
         {std::pair(in_quad, fragment_.lanes[1]), std::pair(quad, fragment_.lanes[4])}) {
      const Reg bytes =
          builder_.compute("mad.lo.u32", {stride, literal(step.row), literal(step.column * width_ / 8)});
      address.sources = advanced(address.sources, count, bytes);
    }
    rows_[0] = address.sources;
  }

  Words load() {
    Words words(fragment_.words());
    for (u32 position = 0; position < 32 * words.size(); position += piece_bits()) {
      const Words piece = builder_.new_registers(divide_up(piece_bits(), 32U));
      access_piece(position, piece, {});
      Reg& word = words[position / 32];
      if (position % 32 == 0) {
        std::ranges::copy(piece, &word);
      } else {
        word = builder_.insert(word, piece[0], position % 32, piece_bits());
      }
    }
    return words;
  }

  void store(const Words& words) {
    for (u32 position = 0; position < 32 * words.size(); position += piece_bits()) {
      const auto first = words.begin() + position / 32;
      Words piece(first, first + divide_up(piece_bits(), 32U));
      if (position % 32 != 0) piece[0] = builder_.extract(piece[0], position % 32, piece_bits(), false);
      access_piece(position, {}, piece);
    }
  }

 private:
  Reg literal(u32 value) const { return builder_.graph.literal(value); }

  // The sources of an access, `count` times `bytes` further on.
  Words advanced(const Words& sources, Reg count, Reg bytes) const {
    if (access_.space == Space::kShared)
      return {builder_.compute("mad.lo.u32", {count, bytes, sources[kAddressLow]}), kZero, kOne};
    const Words sum = builder_.new_registers(2);
    builder_.emit(builder_.graph.computation("mad.wide.u32", sum,
                                             {count, bytes, sources[kAddressLow], sources[kAddressHigh]}, 3));
    return {sum[0], sum[1], kOne};
  }

  // `position` counts the fragment's bits.
  void access_piece(u32 position, const Words& results, const Words& values) {
    const isa::Cell cell = fragment_.elements[position / width_];
    if (!rows_.contains(cell.row)) rows_[cell.row] = advanced(rows_[0], literal(cell.row), stride_);
    Words sources = rows_[cell.row];
    sources.insert(sources.end(), values.begin(), values.end());
    builder_.emit(builder_.graph.memory(values.empty() ? Code::kLoad : Code::kStore, access_, results,
                                        sources, offset_ + static_cast<s32>(cell.column * width_ / 8)));
  }

  Builder& builder_;
  isa::Fragment fragment_;
  u32 width_;
  u32 run_ = 1;  // elements that are neighbours in memory
  Access access_;
  Reg stride_ = kZero;
  s32 offset_ = 0;
  std::map<u32, Words> rows_;  // the sources for each
};

isa::Fragment take_wmma_fragment(Statement& statement, std::string_view matrix) {
  using isa::Element;
  const std::vector<Element> types = take_elements(statement);
  if (types.size() != 1) statement.fail_form();
  const Element type = types[0];
  const isa::Shape shape = take_matrix_shape(statement, type);
  if (matrix == "a" || matrix == "b") {
    if (!is_wmma_shape(shape, type)) statement.fail_form();
    return matrix == "a" ? isa::fragment_of_a(type, shape) : isa::fragment_of_b(type, shape);
  }
  const bool is_sum = type == Element::kF16 || isa::width_of(type) >= 32;
  const bool is_known =
      (shape.m == 8 && shape.n == 8) || is_wmma_shape({shape.m, shape.n, 16}, Element::kF16);
  if (matrix.empty() || !is_sum || !is_known) statement.fail_form();
  return isa::fragment_of_c(type, shape);
}

}  // namespace

void translate_matrix_rows(Body& body, Statement& statement) {
  const bool loads = statement.is("ldmatrix");
  RowMove move = take_row_move(statement);
  Access access{.kind = loads ? Access::Kind::kLoad : Access::Kind::kStore, .space = take_space(statement)};
  statement.finish(2);
  set_shape(access, statement, kWord, isa::kWordsInRow);

  Builder& builder = body.builder;
  Graph& graph = builder.graph;
  Address address = read_address(body, statement.operand(loads ? 1 : 0), access);
  if (move.rows < kWarpSize)
    address.sources[kGuard] = builder.compute("setp.lt.u32", {lane_number(graph), graph.literal(move.rows)});
  const Words row = builder.new_registers(isa::kWordsInRow);
  if (loads) {
    builder.emit(graph.memory(Code::kLoad, access, row, address.sources, address.offset));
    const Words elements = move.element_bits < 8 ? unpack_row(builder, row, move.element_bits) : row;
    return emit_permutation(
        builder, std::move(move.permutation),
        place_for_fragment(body, statement.operand(0), move.registers(), isa::Element::kF16), elements);
  }
  emit_permutation(builder, std::move(move.permutation), row,
                   read_fragment(body, statement.operand(1), move.registers(), isa::Element::kF16));
  address.sources.insert(address.sources.end(), row.begin(), row.end());
  builder.emit(graph.memory(Code::kStore, access, {}, address.sources, address.offset));
}

void translate_movmatrix(Body& body, Statement& statement) {
  statement.take("sync");
  statement.take("aligned");
  if (!statement.take("m8n8") || !statement.take("b16") || !statement.take("trans")) statement.fail_form();
  statement.finish(2);
  emit_permutation(body.builder, isa::transposition(), body.place_for(statement.operand(0), kWord),
                   {body.read_word(statement.operand(1))});
}

void translate_wmma_transfer(Body& body, Statement& statement) {
  const bool loads = statement.require<bool>({{"load", true}, {"store", false}});
  const std::string_view matrix = loads ? statement.take_any({"a", "b", "c"}) : statement.take_any({"d"});
  const isa::Fragment fragment = take_wmma_fragment(statement, matrix);
  const std::vector<bool> layouts = take_layouts(statement);
  if (layouts.size() != 1) statement.fail_form();
  Access access{.kind = loads ? Access::Kind::kLoad : Access::Kind::kStore, .space = take_space(statement)};
  const bool has_stride = statement.operand_count() == 3;
  statement.finish(has_stride ? 3 : 2);

  Builder& builder = body.builder;
  FragmentTransfer transfer(builder, fragment, layouts[0]);
  const u32 bits = transfer.piece_bits();
  if (bits < 32 && (bits < 8 || fragment.type == isa::Element::kB1)) statement.fail_form();
  set_shape(access, statement, {.bits = static_cast<u8>(std::min(bits, 32U))}, divide_up(bits, 32U));
  const Address address = read_address(body, statement.operand(loads ? 1 : 0), access);
  transfer.locate(
      access, address,
      has_stride ? transfer.stride_in_bytes(body.read_word(statement.operand(2))) : transfer.packed_stride());
  if (!loads) {
    emit_meeting(builder);
    return transfer.store(read_fragment(body, statement.operand(1), fragment.words(), fragment.type));
  }
  const Words loaded = transfer.load();
  emit_meeting(builder);
  const u32 copies = matrix == "c" ? 1 : wmma_copies(fragment);
  const Words targets = place_for_fragment(body, statement.operand(0), copies * loaded.size(), fragment.type);
  for (size_t i = 0; i < targets.size(); ++i) builder.copy(targets[i], loaded[i % loaded.size()]);
}

}  // namespace warpsan::lower
