// Instructions that touch more than the 16 bytes of one access. Each becomes several ordinary ones.
#include <algorithm>

#include "lower/translate/instructions.h"

namespace warpsan::lower {
namespace {

constexpr u32 kWidestAccess = 16;

bool is_sink(const ptx::Operand& operand) { return operand.kind == ptx::Operand::Kind::kSink; }

// The first piece answers for the alignment of the whole.
void emit_piece(Body& body, Access access, const Address& address, u32 offset, u32 whole_bytes,
                const Words& words) {
  access.elements = 4 * words.size() / access.element_bytes;
  access.alignment = offset == 0 ? whole_bytes : access.bytes();
  const bool loads = access.kind == Access::Kind::kLoad;
  Words sources = address.sources;
  if (!loads) sources.insert(sources.end(), words.begin(), words.end());
  body.builder.emit(body.builder.graph.memory(loads ? Code::kLoad : Code::kStore, access,
                                              loads ? words : Words(), sources,
                                              address.offset + static_cast<s32>(offset)));
}

}  // namespace

bool is_long_vector(isa::OperandType type, u32 length) {
  return (type.bits == 32 || type.bits == 64) && type.bits / 8 * length == 2 * kWidestAccess;
}

// The bytes of an element that is `_` are not touched.
void translate_long_vector(Body& body, const Statement& statement, Access access, isa::OperandType type,
                           u32 length) {
  const bool loads = access.kind == Access::Kind::kLoad;
  const std::vector<ptx::Operand> elements = body.elements(statement.operand(loads ? 0 : 1), length);
  if (access.space != Space::kGeneric && access.space != Space::kGlobal) statement.fail_form();
  if (is_sink(elements[0]))
    fail_unsupported("unsupported `_` as the first element of `{}`", statement.spelling());
  access.space = Space::kGlobal;
  access.element_bytes = type.bits / 8;
  const Address address = read_address(body, statement.operand(loads ? 1 : 0), access);

  // A load's targets are written last, since one may hold the address.
  std::vector<Words> values(length);
  const u32 step = std::ranges::any_of(elements, is_sink) ? 1 : length / 2;
  for (u32 first = 0; first < length; first += step) {
    if (is_sink(elements[first])) continue;
    Words words;
    for (u32 i = first; i < first + step; ++i) {
      values[i] = loads ? body.builder.new_registers(type.slots()) : body.read(elements[i], type);
      words.insert(words.end(), values[i].begin(), values[i].end());
    }
    emit_piece(body, access, address, first * access.element_bytes, 2 * kWidestAccess, words);
  }
  for (u32 i = 0; loads && i < length; ++i) body.write(elements[i], values[i], type);
}

// A loop that goes down from the end, so that a size which is no multiple of 8 makes misaligned stores.
void translate_bulk_store(Body& body, Statement& statement) {
  constexpr u32 kUnit = 8;
  statement.take("weak");
  const bool is_generic = !statement.take("shared::cta");
  statement.finish(3);
  const ptx::Operand& value = statement.operand(2);
  if (value.kind != ptx::Operand::Kind::kInteger || value.value != 0)
    fail_invalid("`st.bulk` stores only zeros");

  Builder& builder = body.builder;
  Graph& graph = builder.graph;
  Access access{.kind = Access::Kind::kStore,
                .space = is_generic ? Space::kGeneric : Space::kShared,
                .elements = kUnit / 4,
                .alignment = kUnit,
                .route = {.stays_in_block = true}};
  const Address address = read_address(body, statement.operand(0), access);
  Reg start = address.sources[kAddressLow];
  if (access.space == Space::kGeneric) {
    // An address in any other space becomes one that is past all shared memory.
    const Reg is_shared =
        builder.compute("setp.eq.u32", {address.sources[kAddressHigh], graph.literal(kSharedWindow)});
    start = builder.compute("selp.b32", {start, graph.literal(kSharedOffsetMask / 2 + 1), is_shared});
  }
  access.space = Space::kShared;

  const Reg left = graph.new_register();
  builder.copy(left, body.read_word(statement.operand(1)));
  const BlockId pass = graph.new_block();
  const BlockId after = graph.new_block();
  builder.branch(builder.compute("setp.ne.and.u32", {left, kZero, body.guard}), true, after);
  builder.continue_in(pass);
  builder.copy(left, builder.add(left, -kUnit));
  builder.emit(graph.memory(Code::kStore, access, {},
                            {builder.compute("add.u32", {start, left}), kZero, kOne, kZero, kZero},
                            address.offset));
  builder.branch(builder.compute("setp.gt.s32", {left, kZero}), false, pass);
  builder.continue_in(after);
}

// PTX ISA, "discard": a weak write of indeterminate values. Here they come from a register that nothing
// writes.
void translate_discard(Body& body, Statement& statement) {
  constexpr u32 kLineBytes = 128;
  statement.take("global");
  if (!statement.take("L2")) statement.fail_form();
  statement.finish(2);
  const ptx::Operand& size = statement.operand(1);
  if (size.kind != ptx::Operand::Kind::kInteger || size.value != kLineBytes)
    fail_invalid("`discard` takes only a size of {}", kLineBytes);
  Access access{.kind = Access::Kind::kStore, .space = Space::kGlobal};
  const Address address = read_address(body, statement.operand(0), access);
  const Words undefined(kWidestAccess / 4, body.builder.graph.new_register());
  for (u32 offset = 0; offset < kLineBytes; offset += kWidestAccess)
    emit_piece(body, access, address, offset, kLineBytes, undefined);
}

}  // namespace warpsan::lower
