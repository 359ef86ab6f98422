// Proxy fences, and tensor maps that a kernel writes.
#include <algorithm>

#include "lower/translate/async.h"

namespace warpsan::lower {
namespace {

constexpr u32 bit_of(Proxy proxy) { return 1U << static_cast<u32>(proxy); }

void emit_proxy_fence(Body& body, u32 proxies) {
  AsyncBuilder(body, {.kind = Async::Kind::kProxyFence, .number = proxies}).emit();
}

void emit_warp_barrier(Builder& builder) {
  builder.emit(Code::kCollective, Collective{}, {}, {builder.graph.literal(kAllLanes)});
}

Scope require_scope(Statement& statement) {
  const std::optional<Scope> scope = take_scope(statement);
  if (!scope) fail_invalid("`{}` has no scope", statement.spelling());
  return *scope;
}

void translate_map_fence(Body& body, Statement& statement) {
  const bool acquires = statement.require<bool>({{"acquire", true}, {"release", false}});
  const Fence fence{.scope = require_scope(statement), .acquires = acquires, .releases = !acquires};
  statement.finish(acquires ? 2 : 0);
  body.builder.emit(Code::kFence, fence, {}, {});
  if (!acquires) return emit_proxy_fence(body, bit_of(Proxy::kTensorMap));
  AsyncBuilder acquire(body, {.kind = Async::Kind::kAcquireMap});
  acquire.set(Async::kTarget, generic_address(body, statement.operand(0), Space::kGeneric));
  acquire.op.map_access = acquire.add_access(
      {.element_bytes = kWidestPiece, .alignment = kMapAlignment, .route = {.is_async = true}}, {});
  acquire.emit();
}

// It is also the restricted fence of the same name, for which `ptxas` makes the same code.
void translate_one_way_fence(Body& body, Statement& statement) {
  const bool acquires = statement.require<bool>({{"acquire", true}, {"release", false}});
  statement.take_prefixed("sync_restrict::");
  statement.take("cluster");
  statement.finish(0);
  const Fence fence{
      .scope = Scope::kCluster, .acquires = acquires, .releases = !acquires, .is_restricted = true};
  if (acquires) body.builder.emit(Code::kFence, fence, {}, {});
  emit_proxy_fence(body, bit_of(Proxy::kShared));
  if (!acquires) body.builder.emit(Code::kFence, fence, {}, {});
}

// Each lane copies one word.
void translate_map_copy(Body& body, Statement& statement) {
  for (const std::string_view modifier :
       {"global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"})
    statement.take(modifier);
  const Fence fence{.scope = require_scope(statement), .acquires = false};
  statement.finish(3);
  Builder& builder = body.builder;
  Graph& graph = builder.graph;
  const Reg lane = graph.constant({Constant::Kind::kSpecial, static_cast<u32>(Special::kLaneId)});
  const Reg step = builder.compute("shl.b32", {lane, graph.literal(2)});
  const Words from = generic_address(body, statement.operand(1), Space::kShared);
  const Words map = generic_address(body, statement.operand(0), Space::kGlobal);
  const Words to = builder.new_registers(2);
  builder.emit(graph.computation("add.u64", to, {map[0], map[1], step, kZero}, 2));
  const Words word = builder.new_registers(1);

  emit_warp_barrier(builder);
  builder.emit(graph.memory(Code::kLoad, {.space = Space::kShared}, word,
                            {builder.compute("add.u32", {from[0], step}), kZero, kOne}, 0));
  builder.emit(graph.memory(Code::kStore, {.kind = Access::Kind::kStore, .space = Space::kGlobal}, {},
                            {to[0], to[1], kOne, word[0]}, 0));
  emit_warp_barrier(builder);
  builder.emit(Code::kFence, fence, {}, {});
  emit_proxy_fence(body, bit_of(Proxy::kTensorMap));
}

void translate_replacement(Body& body, Statement& statement) {
  // In the order of machine::TensorField.
  constexpr std::array<std::string_view, 11> kFields{
      "global_address", "rank",           "box_dim",          "global_dim",
      "global_stride",  "element_stride", "elemtype",         "interleave_layout",
      "swizzle_mode",   "fill_mode",      "swizzle_atomicity"};
  const auto* field =
      std::ranges::find_if(kFields, [&](std::string_view name) { return statement.take(name); });
  if (!statement.take("replace") || field == kFields.end()) statement.fail_form();
  statement.take("tile");
  statement.take("b1024");
  const NamedSpace space = take_named_space(statement);
  const isa::OperandType type = statement.take_type();
  const bool has_ordinal = statement.operand_count() == 3;
  statement.finish(has_ordinal ? 3 : 2);

  AsyncBuilder replacement(body, {.kind = Async::Kind::kReplace,
                                  .field = static_cast<u8>(field - kFields.begin()),
                                  .number = has_ordinal ? immediate(statement, 1) : 0});
  replacement.set(Async::kTarget, generic_address(body, statement.operand(0), space.space));
  Words value = body.read(statement.operand(has_ordinal ? 2 : 1), type);
  value.resize(2, kZero);
  replacement.add_values(value);
  replacement.op.map_access = replacement.add_access(
      {.kind = Access::Kind::kStore, .element_bytes = kWidestPiece, .alignment = kMapAlignment}, space);
  replacement.emit();
}

}  // namespace

void translate_proxy_fence(Body& body, Statement& statement) {
  if (statement.take("tensormap::generic")) return translate_map_fence(body, statement);
  // No two addresses name the same bytes here.
  if (statement.take("alias")) return statement.finish(0);
  if (statement.take("async::generic")) return translate_one_way_fence(body, statement);
  const NamedSpace space = take_named_space(statement);
  if (!statement.take("async")) statement.fail_form();
  statement.finish(0);
  emit_proxy_fence(body, (space.space != Space::kGlobal ? bit_of(Proxy::kShared) : 0) |
                             (space.space != Space::kShared ? bit_of(Proxy::kGlobal) : 0));
}

void translate_init_fence(Body& body, Statement& statement) {
  statement.take("release");
  statement.take("cluster");
  statement.finish(0);
  AsyncBuilder(body, {.kind = Async::Kind::kInitFence}).emit();
}

void translate_tensormap(Body& body, Statement& statement) {
  statement.take("cp_fenceproxy") ? translate_map_copy(body, statement)
                                  : translate_replacement(body, statement);
}

}  // namespace warpsan::lower
