// `clusterlaunchcontrol`, by which a block takes over the work of a cluster that has not started.
#include "lower/translate/async.h"

namespace warpsan::lower {
namespace {

constexpr isa::OperandType kResponse{.bits = 8 * kResponseBytes};

void translate_try_cancel(Body& body, Statement& statement) {
  AsyncBuilder request(body, {.kind = Async::Kind::kCancel,
                              .queue = Queue::kBulkCopies,
                              .multicasts = statement.take("multicast::cluster::all"),
                              .number = kResponseBytes});
  for (const std::string_view modifier : {"async", "mbarrier::complete_tx::bytes", "b128"}) {
    if (!statement.take(modifier)) statement.fail_form();
  }
  const Space space = take_named_space(statement).space;
  statement.finish(2);
  Async& op = request.op;
  // Only a multicast leaves the block.
  const bool stays_in_block = !op.multicasts;
  request.set(Async::kTarget, generic_address(body, statement.operand(0), space));
  request.set_mbarrier(statement.operand(1), {space, stays_in_block});
  op.target_access = request.add_pieces({.kind = Access::Kind::kStore, .alignment = kResponseBytes},
                                        {Space::kShared, stays_in_block}, kResponseBytes);
  op.source_access = op.target_access;
  body.builder.graph.program.maps_to_peers |= op.multicasts;
  request.emit();
}

void translate_is_cancelled(Body& body, Statement& statement) {
  statement.take("pred");
  statement.finish(2);
  Builder& builder = body.builder;
  const Reg word = body.read(statement.operand(1), kResponse)[kIsCancelledWord];
  AsyncBuilder refusal(body, {.kind = Async::Kind::kSeeRefusal});
  refusal.set(Async::kEnabled, {builder.compute("setp.eq.u32", {word, kZero})});
  refusal.emit();
  body.write(statement.operand(0), {builder.compute("setp.ne.u32", {word, kZero})}, kPredicate);
}

void translate_first_block(Body& body, Statement& statement) {
  const u32 first = statement.require<u32>({{"get_first_ctaid", 0},
                                            {"get_first_ctaid::x", 0},
                                            {"get_first_ctaid::y", 1},
                                            {"get_first_ctaid::z", 2}});
  const u32 length = first == 0 && statement.take("v4") ? 4 : 1;
  statement.take("b32");
  statement.finish(2);
  const Words response = body.read(statement.operand(1), kResponse);
  const std::vector<ptx::Operand> targets = body.elements(statement.operand(0), length);
  for (u32 i = 0; i < length; ++i) body.write(targets[i], {response[first + i]}, kWord);
}

}  // namespace

void translate_launch_control(Body& body, Statement& statement) {
  if (statement.take("try_cancel")) return translate_try_cancel(body, statement);
  if (!statement.take("query_cancel") || !statement.take("b128")) statement.fail_form();
  statement.take("is_canceled") ? translate_is_cancelled(body, statement)
                                : translate_first_block(body, statement);
}

}  // namespace warpsan::lower
