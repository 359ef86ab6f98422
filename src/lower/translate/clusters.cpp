// The cluster's barrier, and addresses in the shared memory of its other blocks.
#include "lower/translate/async.h"

namespace warpsan::lower {
namespace {

Reg own_rank(Builder& builder) {
  const Words rank = builder.new_registers(1);
  builder.emit(Code::kSpecial, static_cast<u32>(Special::kClusterRank), rank, {});
  return rank[0];
}

}  // namespace

void translate_cluster_barrier(Body& body, Statement& statement) {
  AsyncBuilder barrier(body, {.kind = statement.require<Async::Kind>({{"arrive", Async::Kind::kClusterArrive},
                                                                      {"wait", Async::Kind::kClusterWait}})});
  barrier.op.is_relaxed = statement.take_any({"relaxed", "release", "acquire"}) == "relaxed";
  barrier.op.is_aligned = statement.take("aligned");
  statement.finish(0);
  barrier.emit();
}

void translate_mapa(Body& body, Statement& statement) {
  const bool is_generic = !statement.take("shared::cluster");
  const isa::OperandType type = statement.take_type();
  statement.finish(3);
  Builder& builder = body.builder;
  Graph& graph = builder.graph;
  graph.program.maps_to_peers = true;
  Words address = body.read_address(statement.operand(1));
  const Reg rank = body.read_word(statement.operand(2));
  const Reg peer = builder.add(builder.compute("min.u32", {rank, graph.literal(kLastPeer - 1)}), 1);
  const Reg is_own = builder.compute("setp.eq.u32", {rank, own_rank(builder)});
  address[0] = builder.insert(address[0], builder.compute("selp.b32", {kZero, peer, is_own}), kPeerShift,
                              32 - kPeerShift);
  if (!is_generic) address[1] = kZero;
  address.resize(type.slots());
  body.write(statement.operand(0), address, type);
}

void translate_getctarank(Body& body, Statement& statement) {
  statement.take("shared::cluster");
  statement.take_type();
  statement.finish(2);
  Builder& builder = body.builder;
  const Reg address = body.read_address(statement.operand(1))[0];
  const Reg peer = builder.extract(address, kPeerShift, 32 - kPeerShift, false);
  const Reg is_own = builder.compute("setp.eq.u32", {peer, kZero});
  body.write(statement.operand(0),
             {builder.compute("selp.b32", {own_rank(builder), builder.add(peer, ~0U), is_own})}, kWord);
}

}  // namespace warpsan::lower
