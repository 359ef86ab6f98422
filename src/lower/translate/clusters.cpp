// The cluster's barrier, and addresses in the shared memory of its other blocks.
#include "lower/translate/async.h"
#include "lower/translate/ranked_addresses.h"
#include "lower/translate/translation.h"

namespace warpsan::lower {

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
  Reg window = builder.compute("min.u32", {rank, graph.literal(kLastPeer - 1)});
  if (!body.translation.has_ranked_addresses) {
    const Reg is_own = builder.compute("setp.eq.u32", {rank, own_rank(builder)});
    window = builder.compute("selp.b32", {kZero, builder.add(window, 1), is_own});
  }
  address[0] = builder.insert(address[0], window, kPeerShift, 32 - kPeerShift);
  if (!is_generic) address[1] = kZero;
  address.resize(type.slots());
  body.write(statement.operand(0), address, type);
}

void translate_getctarank(Body& body, Statement& statement) {
  statement.take("shared::cluster");
  statement.take_type();
  statement.finish(2);
  Builder& builder = body.builder;
  const Reg address = as_relative(body, body.read_address(statement.operand(1)), Space::kShared)[0];
  const Reg peer = builder.extract(address, kPeerShift, 32 - kPeerShift, false);
  const Reg is_own = builder.compute("setp.eq.u32", {peer, kZero});
  body.write(statement.operand(0),
             {builder.compute("selp.b32", {own_rank(builder), builder.add(peer, ~0U), is_own})}, kWord);
}

}  // namespace warpsan::lower
