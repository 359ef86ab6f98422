// The `tcgen05` instructions. None is guarded: the other lanes have branched round.
#include "lower/translate/async.h"
#include "lower/translate/matrices.h"

namespace warpsan::lower {
namespace {

using TmemKind = TmemOp::Kind;
using Shape = TmemOp::Shape;
using Family = TmemOp::Family;

AsyncBuilder begin_tmem(Body& body, TmemKind kind) {
  return AsyncBuilder(body, {.kind = Async::Kind::kTmem, .tmem = {kind}});
}

u8 take_group(Statement& statement) {
  return statement.require<u8>({{"cta_group::1", 1}, {"cta_group::2", 2}});
}

void take_warp_modifiers(Statement& statement) {
  for (const std::string_view modifier : {"sync", "aligned", "b32"}) statement.take(modifier);
}

bool is_in_brackets(const ptx::Operand& operand) { return operand.kind == ptx::Operand::Kind::kAddress; }

Reg tmem_address(Body& body, const ptx::Operand& operand) {
  if (!is_in_brackets(operand)) fail_invalid("expected an address in tensor memory");
  return body.builder.add(body.read_word(operand.elements[0]), operand.value);
}

void emit_for_warp(Body& body, AsyncBuilder& work, Words results = {}) {
  emit_meeting(body.builder);
  work.emit(std::move(results));
}

// The address is stored by an ordinary write of one lane, which the rest of its warp then follows.
void translate_allocation(Body& body, Statement& statement) {
  AsyncBuilder allocation = begin_tmem(body, TmemKind::kAllocate);
  allocation.op.tmem.blocks = take_group(statement);
  take_warp_modifiers(statement);
  Access store{.kind = Access::Kind::kStore,
               .space = take_named_space(statement).space,
               .route = {.stays_in_block = true}};
  statement.finish(2);
  Builder& builder = body.builder;
  Graph& graph = builder.graph;
  allocation.set(Async::kAmount, {body.read_word(statement.operand(1))});
  const Words columns = builder.new_registers(1);
  emit_for_warp(body, allocation, columns);

  Address address = read_address(body, statement.operand(0), store);
  const Reg lane = graph.constant({Constant::Kind::kSpecial, static_cast<u32>(Special::kLaneId)});
  address.sources[kGuard] = builder.compute("setp.eq.u32", {lane, kZero});
  address.sources.push_back(columns[0]);
  builder.emit(graph.memory(Code::kStore, store, {}, address.sources, address.offset));
  builder.emit(Code::kCollective, Collective{}, {}, {graph.literal(kAllLanes)});
}

void translate_release(Body& body, Statement& statement, TmemKind kind) {
  AsyncBuilder release = begin_tmem(body, kind);
  release.op.tmem.blocks = take_group(statement);
  take_warp_modifiers(statement);
  statement.finish(kind == TmemKind::kFree ? 2 : 0);
  if (kind == TmemKind::kFree) {
    release.set(Async::kTarget, {body.read_word(statement.operand(0))});
    release.set(Async::kAmount, {body.read_word(statement.operand(1))});
  }
  emit_for_warp(body, release);
}

u32 take_register_count(Statement& statement, Shape shape) {
  constexpr u32 kMostRegisters = 128;
  u32 each = 1;
  if (shape == Shape::k16x128) each = 2;
  if (shape == Shape::k16x256) each = 4;
  for (u32 repeats = 1; repeats * each <= kMostRegisters; repeats *= 2) {
    if (statement.take(fmt::format("x{}", repeats))) return repeats * each;
  }
  statement.fail_form();
}

void translate_transfer(Body& body, Statement& statement, TmemKind kind) {
  const bool loads = kind == TmemKind::kLoad;
  AsyncBuilder transfer = begin_tmem(body, kind);
  TmemOp& op = transfer.op.tmem;
  take_warp_modifiers(statement);
  op.shape = statement.require<Shape>({{"32x32b", Shape::k32x32},
                                       {"16x64b", Shape::k16x64},
                                       {"16x128b", Shape::k16x128},
                                       {"16x256b", Shape::k16x256},
                                       {"16x32bx2", Shape::k16x32Twice}});
  const u32 count = take_register_count(statement, op.shape);
  op.packs = statement.take(loads ? "pack::16b" : "unpack::16b");
  const bool is_split = op.shape == Shape::k16x32Twice;
  statement.finish(is_split ? 3 : 2);
  if (is_split) op.split_offset = immediate(statement, loads ? 2 : 1);
  transfer.set(Async::kTarget, {tmem_address(body, statement.operand(loads ? 1 : 0))});
  const ptx::Operand& registers = statement.operand(loads ? 0 : statement.operand_count() - 1);
  if (loads)
    return emit_for_warp(body, transfer, place_for_fragment(body, registers, count, isa::Element::kS32));
  transfer.add_values(read_fragment(body, registers, count, isa::Element::kF32));
  emit_for_warp(body, transfer);
}

Shape take_copy_shape(Statement& statement) {
  if (statement.take("32x128b")) return statement.require<Shape>({{"warpx4", Shape::k32x128}});
  if (statement.take("64x128b")) {
    return statement.require<Shape>(
        {{"warpx2::02_13", Shape::k64x128ToHalves}, {"warpx2::01_23", Shape::k64x128ToNeighbours}});
  }
  return statement.require<Shape>(
      {{"128x256b", Shape::k128x256}, {"4x256b", Shape::k4x256}, {"128x128b", Shape::k128x128}});
}

void translate_tmem_copy(Body& body, Statement& statement) {
  AsyncBuilder copy = begin_tmem(body, TmemKind::kCopy);
  TmemOp& op = copy.op.tmem;
  op.blocks = take_group(statement);
  op.shape = take_copy_shape(statement);
  if (statement.take("b8x16")) op.source_bits = statement.require<u8>({{"b6x16_p32", 6}, {"b4x16_p64", 4}});
  statement.finish(2);
  copy.set(Async::kTarget, {tmem_address(body, statement.operand(0))});
  copy.set(Async::kSource, body.read(statement.operand(1), kDoubleWord));
  copy.emit();
}

void translate_shift(Body& body, Statement& statement) {
  AsyncBuilder shift = begin_tmem(body, TmemKind::kShift);
  shift.op.tmem.blocks = take_group(statement);
  statement.require<bool>({{"down", true}});
  statement.finish(1);
  shift.set(Async::kTarget, {tmem_address(body, statement.operand(0))});
  shift.emit();
}

u8 take_scale_count(Statement& statement, Family family) {
  if (family < Family::kMxF8f6f4) return 0;
  statement.take("block_scale");
  const u8 for_32 = family == Family::kMxF8f6f4 ? 1 : 2;
  const std::optional<u8> named = statement.take<u8>({{"scale_vec::1X", 1},
                                                      {"scale_vec::2X", 2},
                                                      {"scale_vec::4X", 4},
                                                      {"block16", 4},
                                                      {"block32", for_32}});
  const bool is_valid = family == Family::kMxF4Nvf4 ? named >= for_32 : named.value_or(for_32) == for_32;
  if (!is_valid) statement.fail_form();
  return named.value_or(for_32);
}

void take_product_modifiers(TmemOp& op, Statement& statement) {
  op.blocks = take_group(statement);
  op.family = statement.require<Family>({{"kind::f16", Family::kF16},
                                         {"kind::tf32", Family::kTf32},
                                         {"kind::f8f6f4", Family::kF8f6f4},
                                         {"kind::i8", Family::kI8},
                                         {"kind::mxf8f6f4", Family::kMxF8f6f4},
                                         {"kind::mxf4", Family::kMxF4},
                                         {"kind::mxf4nvf4", Family::kMxF4Nvf4}});
  op.is_sparse = statement.take("sp");
  op.is_weight_stationary = statement.take("ws");
  op.shifts_a = statement.take("ashift");
  op.scales = take_scale_count(statement, op.family);
  // The tensor cores may read an operand again whatever this says, so it changes no footprint.
  statement.take_prefixed("collector::");
  op.has_a_in_tmem = statement.operand_count() > 1 && is_in_brackets(statement.operand(1));
  if (op.is_weight_stationary && (op.is_for_pair() || op.scales != 0 || op.shifts_a)) statement.fail_form();
  if (op.shifts_a && (!op.has_a_in_tmem || op.scales != 0)) statement.fail_form();
}

// The operands from the instruction descriptor on, several of which are optional.
void read_product_controls(Body& body, Statement& statement, TmemOp& op, Words& values, size_t next) {
  const auto take_operand = [&]() -> const ptx::Operand& {
    if (next >= statement.operand_count()) statement.finish(next + 1);
    return statement.operand(next++);
  };
  const auto has_more = [&] { return next < statement.operand_count(); };
  if (op.is_sparse) values[TmemOp::kMetadata] = tmem_address(body, take_operand());
  values[TmemOp::kDescriptor] = body.read_word(take_operand());
  if (op.scales != 0) {
    values[TmemOp::kScaleA] = tmem_address(body, take_operand());
    values[TmemOp::kScaleB] = tmem_address(body, take_operand());
  } else if (!op.is_weight_stationary && has_more() &&
             statement.operand(next).kind == ptx::Operand::Kind::kVector) {
    std::ranges::copy(read_fragment(body, take_operand(), 4 * op.blocks, isa::Element::kS32),
                      values.begin() + TmemOp::kMask);
  }
  values[TmemOp::kAddsD] = body.read(take_operand(), kPredicate)[0];
  if (has_more() && op.is_weight_stationary) {
    std::ranges::copy(body.read(take_operand(), kDoubleWord), values.begin() + TmemOp::kMask);
  } else if (has_more() && (op.family == Family::kF16 || op.family == Family::kTf32)) {
    constexpr u32 kLargestShift = 15;
    const u32 shift = immediate(statement, next++);
    if (shift > kLargestShift) fail_invalid("`tcgen05.mma` can scale D by at most 2^-{}", kLargestShift);
    op.sum_shift = shift;
  }
  statement.finish(next);
}

void translate_tmem_product(Body& body, Statement& statement) {
  constexpr size_t kMatrixOperands = 3;
  constexpr size_t kMostMaskWords = 8;
  AsyncBuilder product = begin_tmem(body, TmemKind::kProduct);
  TmemOp& op = product.op.tmem;
  take_product_modifiers(op, statement);
  Words values(TmemOp::kMask + kMostMaskWords, kZero);
  read_product_controls(body, statement, op, values, kMatrixOperands);
  const ptx::Operand& a = statement.operand(1);
  product.set(Async::kTarget, {tmem_address(body, statement.operand(0))});
  product.set(Async::kSource, op.has_a_in_tmem ? Words{tmem_address(body, a)} : body.read(a, kDoubleWord));
  std::ranges::copy(body.read(statement.operand(2), kDoubleWord), values.begin() + TmemOp::kB);
  product.add_values(values);
  product.emit();
}

void translate_commit(Body& body, Statement& statement) {
  AsyncBuilder commit = begin_tmem(body, TmemKind::kCommit);
  Async& op = commit.op;
  op.tmem.blocks = take_group(statement);
  op.arrives = statement.require<bool>({{"mbarrier::arrive::one", true}});
  op.scope = Scope::kCluster;
  op.multicasts = statement.take("multicast::cluster");
  statement.take("b64");
  const NamedSpace space = take_named_space(statement);
  statement.finish(op.multicasts ? 2 : 1);
  // A generic address has 64 bits. The assembler takes one of 32 as being in shared memory.
  const bool is_offset = is_short_address(body, statement.operand(0));
  commit.set_mbarrier(statement.operand(0), {is_offset ? Space::kShared : space.space});
  if (op.multicasts) {
    const Reg ranks = body.read(statement.operand(1), {.bits = 16})[0];
    commit.set(Async::kExtra, {body.builder.extract(ranks, 0, 16, false)});
    body.builder.graph.program.maps_to_peers = true;
  }
  commit.emit();
}

void translate_wait_or_fence(Body& body, Statement& statement, TmemKind kind) {
  AsyncBuilder step = begin_tmem(body, kind);
  if (step.op.tmem.is_wait()) take_warp_modifiers(statement);
  statement.finish(0);
  step.op.tmem.is_wait() ? emit_for_warp(body, step) : step.emit();
}

}  // namespace

void translate_tcgen05(Body& body, Statement& statement) {
  const ptx::Module& module = *body.builder.graph.program.module;
  if (module.target / 10 != 10 || module.target_suffix.empty())
    fail_unsupported("`{}` needs a target with tensor memory: `sm_100a` or `sm_100f`", statement.spelling());
  const auto kind = statement.require<TmemKind>({{"alloc", TmemKind::kAllocate},
                                                 {"dealloc", TmemKind::kFree},
                                                 {"relinquish_alloc_permit", TmemKind::kRelinquish},
                                                 {"ld", TmemKind::kLoad},
                                                 {"st", TmemKind::kStore},
                                                 {"wait::ld", TmemKind::kWaitForLoads},
                                                 {"wait::st", TmemKind::kWaitForStores},
                                                 {"cp", TmemKind::kCopy},
                                                 {"shift", TmemKind::kShift},
                                                 {"mma", TmemKind::kProduct},
                                                 {"commit", TmemKind::kCommit},
                                                 {"fence::before_thread_sync", TmemKind::kFenceBefore},
                                                 {"fence::after_thread_sync", TmemKind::kFenceAfter}});
  switch (kind) {
    case TmemKind::kAllocate:
      return translate_allocation(body, statement);
    case TmemKind::kFree:
    case TmemKind::kRelinquish:
      return translate_release(body, statement, kind);
    case TmemKind::kLoad:
    case TmemKind::kStore:
      return translate_transfer(body, statement, kind);
    case TmemKind::kCopy:
      return translate_tmem_copy(body, statement);
    case TmemKind::kShift:
      return translate_shift(body, statement);
    case TmemKind::kProduct:
      return translate_tmem_product(body, statement);
    case TmemKind::kCommit:
      return translate_commit(body, statement);
    case TmemKind::kWaitForLoads:
    case TmemKind::kWaitForStores:
    case TmemKind::kFenceBefore:
    case TmemKind::kFenceAfter:
      return translate_wait_or_fence(body, statement, kind);
  }
}

}  // namespace warpsan::lower
