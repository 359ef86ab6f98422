#include "lower/translate/ranked_addresses.h"

#include <algorithm>

#include "lower/translate/translation.h"

namespace warpsan::lower {
namespace {

bool names_pair(const ptx::Function& function) {
  return std::ranges::any_of(function.instructions, [](const ptx::Instruction& instruction) {
    return std::ranges::count(instruction.modifiers, "cta_group::2") != 0;
  });
}

Reg own_window(Builder& builder) {
  return builder.compute("shl.b32", {own_rank(builder), builder.graph.literal(kPeerShift)});
}

}  // namespace

bool works_in_pairs(const ptx::Module& module, const ptx::Function& kernel) {
  constexpr u32 kFirstTarget = 100;
  if (module.target < kFirstTarget) return false;
  return names_pair(kernel) || std::ranges::any_of(module.functions, [](const ptx::Function& function) {
           return !function.is_kernel && names_pair(function);
         });
}

Reg own_rank(Builder& builder) {
  const Words rank = builder.new_registers(1);
  builder.emit(Code::kSpecial, static_cast<u32>(Special::kClusterRank), rank, {});
  return rank[0];
}

Words as_ranked(Body& body, Words address) {
  if (body.translation.has_ranked_addresses)
    address[0] = body.builder.compute("add.u32", {address[0], own_window(body.builder)});
  return address;
}

Words as_relative(Body& body, Words address, Space space) {
  if (!body.translation.has_ranked_addresses || (space != Space::kShared && space != Space::kGeneric))
    return address;
  Builder& builder = body.builder;
  Graph& graph = builder.graph;
  const Reg offset = builder.compute("xor.b32", {address[0], own_window(builder)});
  const Reg is_own = builder.compute("setp.le.u32", {offset, graph.literal(kSharedOffsetMask)});
  Reg relative = builder.compute("selp.b32", {offset, builder.add(address[0], 1U << kPeerShift), is_own});
  if (space == Space::kGeneric) {
    const Reg is_shared = builder.compute("setp.eq.u32", {address[1], graph.literal(kSharedWindow)});
    relative = builder.compute("selp.b32", {relative, address[0], is_shared});
  }
  address[0] = relative;
  return address;
}

}  // namespace warpsan::lower
