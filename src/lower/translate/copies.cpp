// `cp.async` in all its forms, `st.async` and `red.async`, and the groups that they are waited for in.
#include <algorithm>

#include "lower/translate/async.h"
#include "lower/translate/matrices.h"

namespace warpsan::lower {
namespace {

constexpr u8 kBulkAlignment = 16;
constexpr u8 kBoxAlignment = 128;

void emit_group_step(Body& body, Async::Kind kind, Queue queue, u32 pending = 0,
                     bool frees_source_only = false) {
  AsyncBuilder(body,
               {.kind = kind, .queue = queue, .frees_source_only = frees_source_only, .number = pending})
      .emit();
}

std::string_view take_reduction(Statement& statement) {
  const std::string_view operation =
      statement.take_any({"add", "inc", "dec", "min", "max", "and", "or", "xor"});
  if (operation.empty()) statement.fail_form();
  return operation;
}

void take_arithmetic(Async& op, Statement& statement) {
  statement.take("noftz");
  op.arithmetic = value_or_fail(isa::decode_atomic(op.reduction, statement.take_type_name()));
}

Access target_of(const Async& op, u8 alignment) {
  if (!op.reduces()) return {.kind = Access::Kind::kStore, .alignment = alignment};
  return {.kind = Access::Kind::kAtomic,
          .order = Order::kRelaxed,
          .element_bytes = static_cast<u8>(op.arithmetic.type.bits / 8),
          .alignment = alignment,
          .atomic = {.is_reduction = true}};
}

Reg source_size(Body& body, const ptx::Operand& operand, Reg whole) {
  const bool is_predicate =
      operand.kind == ptx::Operand::Kind::kRegister && body.function.registers[operand.index].bits == 1;
  if (!is_predicate) return body.read_word(operand);
  return body.builder.compute("selp.b32", {kZero, whole, body.read(operand, kPredicate)[0]});
}

void translate_small_copy(Body& body, Statement& statement) {
  statement.take_any({"ca", "cg"});
  const std::vector<NamedSpace> spaces = take_spaces(statement);
  const size_t hints = take_cache_hints(statement);
  const bool has_source_size = statement.operand_count() > 3 + hints;
  statement.finish((has_source_size ? 4 : 3) + hints);
  const u32 bytes = immediate(statement, 2);
  if (spaces.size() != 2 || spaces[0].space != Space::kShared || spaces[1].space != Space::kGlobal ||
      (bytes != 4 && bytes != 8 && bytes != 16)) {
    fail_invalid("`cp.async` copies 4, 8 or 16 bytes from global to shared memory");
  }
  AsyncBuilder copy(body, {.kind = Async::Kind::kCopy, .number = bytes});
  const Reg whole = body.builder.graph.literal(bytes);
  copy.set(Async::kTarget, generic_address(body, statement.operand(0), Space::kShared));
  copy.set(Async::kSource, generic_address(body, statement.operand(1), Space::kGlobal));
  copy.set(Async::kAmount, {has_source_size ? source_size(body, statement.operand(3), whole) : whole});
  copy.op.target_access = copy.add_pieces(target_of(copy.op, bytes), spaces[0], bytes);
  copy.op.source_access = copy.add_pieces({.alignment = static_cast<u8>(bytes)}, spaces[1], bytes);
  copy.emit();
}

// A single value need not be in braces.
std::vector<ptx::Operand> vector_of(const ptx::Operand& operand, size_t count, std::string_view what) {
  const bool is_vector = operand.kind == ptx::Operand::Kind::kVector;
  if ((is_vector ? operand.elements.size() : 1) != count) fail_invalid("expected {} {}", count, what);
  return is_vector ? operand.elements : std::vector{operand};
}

// Takes the rank and the mode.
void take_tensor_mode(Async& op, Statement& statement) {
  op.number = statement.require<u32>({{"1d", 1}, {"2d", 2}, {"3d", 3}, {"4d", 4}, {"5d", 5}});
  op.tensor_mode = statement
                       .take<TensorMode>({{"tile", TensorMode::kTile},
                                          {"tile::gather4", TensorMode::kFourRows},
                                          {"tile::scatter4", TensorMode::kFourRows},
                                          {"im2col", TensorMode::kIm2col},
                                          {"im2col_no_offs", TensorMode::kIm2col}})
                       .value_or(TensorMode::kTile);
  const bool has_four_rows = op.tensor_mode == TensorMode::kFourRows;
  if ((has_four_rows && op.number != 2) || (op.tensor_mode == TensorMode::kIm2col && op.number < 3))
    fail_invalid("there is no `{}`", statement.spelling());
  if (has_four_rows) op.number = 1 + 4;
}

Reg read_half(Body& body, const ptx::Operand& operand) {
  return body.builder.extract(body.read(operand, {.bits = 16})[0], 0, 16, false);
}

void add_tensor(AsyncBuilder& copy, Body& body, const ptx::Operand& tensor) {
  if (tensor.elements.size() != 2) fail_invalid("expected a tensor map and coordinates");
  for (const ptx::Operand& coordinate : vector_of(tensor.elements[1], copy.op.number, "coordinates"))
    copy.add_values({body.read_word(coordinate)});
  copy.op.map_access = copy.add_access({.element_bytes = kWidestPiece,
                                        .alignment = kMapAlignment,
                                        .route = {.is_async = true, .is_proxied = true}},
                                       {});
}

void translate_bulk_copy(Body& body, Statement& statement) {
  const bool is_tensor = statement.take("tensor");
  AsyncBuilder copy(body, {.kind = is_tensor ? Async::Kind::kTensorCopy : Async::Kind::kBulkCopy,
                           .queue = Queue::kBulkCopies,
                           .multicasts = statement.take("multicast::cluster")});
  Async& op = copy.op;
  if (statement.take("reduce")) op.reduction = take_reduction(statement);
  if (op.reduces() && !is_tensor) take_arithmetic(op, statement);
  if (is_tensor) take_tensor_mode(op, statement);
  const bool masks_bytes = !is_tensor && !op.reduces() && statement.take("cp_mask");
  op.is_for_pair = is_tensor && statement.take_any({"cta_group::1", "cta_group::2"}) == "cta_group::2";
  const bool has_mbarrier =
      statement.require<bool>({{"mbarrier::complete_tx::bytes", true}, {"bulk_group", false}});
  const std::vector<NamedSpace> spaces = take_spaces(statement);
  size_t next = is_tensor ? 2 : 3;
  const bool has_offsets = has_mbarrier && op.tensor_mode == TensorMode::kIm2col;
  const auto optional_operands =
      std::ranges::count(std::array{has_mbarrier, has_offsets, op.multicasts, masks_bytes}, true);
  statement.finish(next + optional_operands + take_cache_hints(statement));
  const bool is_load = spaces.size() == 2 && spaces[1].space == Space::kGlobal;
  if (spaces.size() != 2 || has_mbarrier != (spaces[0].space == Space::kShared) ||
      (is_load && !has_mbarrier) || (is_load && op.reduces()) || (masks_bytes && has_mbarrier) ||
      (!is_load && has_mbarrier && (is_tensor || op.multicasts))) {
    fail_invalid("there is no `{}`", statement.spelling());
  }

  copy.set(Async::kTarget, generic_address(body, statement.operand(0), spaces[0].space));
  copy.set(Async::kSource, generic_address(body, statement.operand(1), spaces[1].space));
  if (is_tensor) add_tensor(copy, body, statement.operand(is_load ? 1 : 0));
  if (!is_tensor) copy.set(Async::kAmount, {body.read_word(statement.operand(2))});
  if (has_mbarrier) copy.set_mbarrier(statement.operand(next++), spaces[0]);
  if (has_offsets) {
    for (const ptx::Operand& offset : vector_of(statement.operand(next++), op.number - 2, "offsets"))
      copy.add_values({read_half(body, offset)});
  }
  if (masks_bytes) copy.add_values({read_half(body, statement.operand(statement.operand_count() - 1))});
  if (op.multicasts) copy.set(Async::kExtra, {read_half(body, statement.operand(next))});
  body.builder.graph.program.maps_to_peers |= op.multicasts;
  const auto alignment = [&](NamedSpace side) {
    return is_tensor && side.space == Space::kShared ? kBoxAlignment : kBulkAlignment;
  };
  op.target_access = copy.add_pieces(target_of(op, alignment(spaces[0])), spaces[0], kWidestPiece);
  op.source_access = copy.add_pieces({.alignment = alignment(spaces[1]), .route = {.is_proxied = true}},
                                     spaces[1], kWidestPiece);
  copy.emit();
}

}  // namespace

void translate_copy(Body& body, Statement& statement) {
  if (!statement.take("async")) statement.fail_form();
  if (statement.take("prefetch")) return;
  if (statement.take("mbarrier")) return translate_arrival_for_copies(body, statement);
  const Queue queue = statement.take("bulk") ? Queue::kBulkCopies : Queue::kCopies;
  if (statement.take("commit_group")) {
    statement.finish(0);
    return emit_group_step(body, Async::Kind::kCommit, queue);
  }
  if (statement.take("wait_group")) {
    const bool frees_source_only = queue == Queue::kBulkCopies && statement.take("read");
    statement.finish(1);
    return emit_group_step(body, Async::Kind::kWait, queue, immediate(statement, 0), frees_source_only);
  }
  if (queue == Queue::kBulkCopies) return translate_bulk_copy(body, statement);
  if (!statement.take("wait_all")) return translate_small_copy(body, statement);
  statement.finish(0);
  emit_group_step(body, Async::Kind::kCommit, queue);
  emit_group_step(body, Async::Kind::kWait, queue);
}

void translate_async_store(Body& body, Statement& statement) {
  AsyncBuilder store(body, {.kind = Async::Kind::kStore});
  Async& op = store.op;
  if (statement.is("red")) op.reduction = take_reduction(statement);
  if (op.reduces()) take_arithmetic(op, statement);
  const isa::OperandType type = op.reduces() ? op.arithmetic.type : statement.take_type();
  const u32 length = statement.take_vector_length();
  statement.take_any({"weak", "relaxed"});
  statement.take("cluster");
  const NamedSpace space = take_named_space(statement);
  op.number = type.bits / 8 * length;
  if (!statement.take("mbarrier::complete_tx::bytes") || space.space == Space::kGlobal || type.bits < 32 ||
      op.number > 16) {
    statement.fail_form();
  }
  statement.finish(3);
  store.set(Async::kTarget, generic_address(body, statement.operand(0), space.space));
  for (const ptx::Operand& value : body.elements(statement.operand(1), length))
    store.add_values(body.read(value, type));
  store.set_mbarrier(statement.operand(2), space);
  op.target_access = store.add_pieces(target_of(op, op.number), {Space::kShared}, op.number);
  store.emit();
}

void translate_product_group(Body& body, Statement& statement) {
  const std::optional<Async::Kind> kind = statement.take<Async::Kind>(
      {{"commit_group", Async::Kind::kCommit}, {"wait_group", Async::Kind::kWait}});
  if (!kind && !statement.take("fence")) statement.fail_form();
  statement.take("sync");
  statement.take("aligned");
  statement.finish(kind == Async::Kind::kWait ? 1 : 0);
  emit_meeting(body.builder);
  if (kind)
    emit_group_step(body, *kind, Queue::kProducts, kind == Async::Kind::kWait ? immediate(statement, 0) : 0);
}

}  // namespace warpsan::lower
