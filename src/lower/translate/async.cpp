#include "lower/translate/async.h"

#include <algorithm>

#include "lower/translate/ranked_addresses.h"

namespace warpsan::lower {

std::vector<NamedSpace> take_spaces(Statement& statement) {
  std::vector<NamedSpace> spaces;
  for (const std::string& modifier : statement.instruction.modifiers) {
    const bool is_own = modifier == "shared" || modifier == "shared::cta";
    if (!is_own && modifier != "shared::cluster" && modifier != "global") continue;
    spaces.push_back({modifier == "global" ? Space::kGlobal : Space::kShared, is_own});
    statement.take(modifier);
  }
  return spaces;
}

NamedSpace take_named_space(Statement& statement) {
  const std::vector<NamedSpace> spaces = take_spaces(statement);
  if (spaces.size() > 1) fail_invalid("`{}` names two spaces", statement.spelling());
  return spaces.empty() ? NamedSpace() : spaces[0];
}

Words generic_address(Body& body, const ptx::Operand& operand, Space space) {
  if (operand.kind != ptx::Operand::Kind::kAddress) fail_invalid("expected an address");
  const ptx::Operand& base = operand.elements[0];
  const Words address = body.read_address(base);
  if (space != Space::kShared && body.space_of(base) != Space::kShared)
    return as_relative(body, body.builder.add(address, operand.value), space);
  return as_relative(body,
                     {body.builder.add(address[0], operand.value), body.builder.graph.literal(kSharedWindow)},
                     Space::kShared);
}

bool is_short_address(const Body& body, const ptx::Operand& address) {
  if (address.kind != ptx::Operand::Kind::kAddress) return false;
  const ptx::Operand& base = address.elements[0];
  return base.kind == ptx::Operand::Kind::kRegister && body.function.registers[base.index].bits == 32;
}

u32 immediate(const Statement& statement, size_t operand) {
  if (statement.operand(operand).kind != ptx::Operand::Kind::kInteger)
    fail_invalid("operand {} of `{}` has to be a constant", operand + 1, statement.spelling());
  return statement.operand(operand).value;
}

AsyncBuilder::AsyncBuilder(Body& body, Async async)
    : op(std::move(async)), body_(body), sources_(Async::kValues, kZero) {
  sources_[Async::kEnabled] = body.guard;
  op.first_access = body.builder.graph.program.accesses.size();
}

void AsyncBuilder::set(Async::Operand position, const Words& words) {
  std::ranges::copy(words, sources_.begin() + position);
}

void AsyncBuilder::set_mbarrier(const ptx::Operand& address, NamedSpace space) {
  op.has_mbarrier = true;
  set(Async::kMbarrier, generic_address(body_, address, space.space));
  op.mbarrier_access = add_access({.kind = Access::Kind::kAtomic, .element_bytes = 8, .alignment = 8},
                                  {Space::kShared, space.stays_in_block});
}

u32 AsyncBuilder::add_access(Access access, NamedSpace space) {
  access.space = space.space;
  access.route.stays_in_block = space.stays_in_block;
  std::vector<Access>& accesses = body_.builder.graph.program.accesses;
  accesses.push_back(access);
  return accesses.size() - 1;
}

u32 AsyncBuilder::add_pieces(Access access, NamedSpace space, u32 widest) {
  access.route.is_async = true;
  if (space.space == Space::kShared) return add_access(access, space);
  const u32 first = body_.builder.graph.program.accesses.size();
  const u32 widest_element = access.kind == Access::Kind::kAtomic ? access.element_bytes : widest;
  for (u32 bytes = 1; bytes <= widest; bytes *= 2) {
    access.element_bytes = std::min(bytes, widest_element);
    access.elements = bytes / access.element_bytes;
    add_access(access, space);
  }
  return first;
}

void AsyncBuilder::emit(Words results) {
  Program& program = body_.builder.graph.program;
  op.end_access = program.accesses.size();
  program.async.push_back(op);
  body_.builder.emit(Code::kAsync, static_cast<u32>(program.async.size() - 1), std::move(results), sources_);
}

}  // namespace warpsan::lower
