// The `mbarrier` instructions. Setting one up or giving it up is an ordinary store as well, and testing one
// is a strong load, so that its loop counts as a wait. An arrival's state is its phase and its pending count.
#include "lower/translate/async.h"

namespace warpsan::lower {
namespace {

void take_order(Async& op, Statement& statement) {
  op.is_relaxed = statement.take_any({"relaxed", "release", "acquire"}) == "relaxed";
  op.scope =
      statement.take<Scope>({{"cta", Scope::kCta}, {"cluster", Scope::kCluster}}).value_or(Scope::kCta);
}

Access plain_access(Access::Kind kind, NamedSpace space) {
  return {.kind = kind,
          .space = space.space,
          .element_bytes = 8,
          .alignment = 8,
          .route = {.stays_in_block = true}};
}

void translate_set_up(Body& body, Statement& statement, NamedSpace space, Async::Kind kind) {
  statement.finish(kind == Async::Kind::kInit ? 2 : 1);
  Graph& graph = body.builder.graph;
  Access access = plain_access(Access::Kind::kStore, space);
  access.route.sets_up_mbarrier = true;
  Address address = read_address(body, statement.operand(0), access);
  // What `inval` leaves is no value that a program would store, so a race with it is never of equal values.
  const Reg dead = graph.literal(~kLiveMbarrier);
  address.sources.push_back(kind == Async::Kind::kInit ? kZero : dead);
  address.sources.push_back(kind == Async::Kind::kInit ? graph.literal(kLiveMbarrier) : dead);
  AsyncBuilder set_up(body, {.kind = kind});
  set_up.set_mbarrier(statement.operand(0), {space.space, true});
  if (kind == Async::Kind::kInit) set_up.set(Async::kAmount, {body.read_word(statement.operand(1))});
  set_up.emit();
  body.builder.emit(graph.memory(Code::kStore, access, {}, address.sources, address.offset));
}

void translate_test(Body& body, Statement& statement, NamedSpace space) {
  const bool has_parity = statement.take("parity");
  Async manner;
  take_order(manner, statement);
  // A fourth operand limits how long the hardware may wait.
  statement.finish(statement.operand_count() == 4 ? 4 : 3);
  Access access = plain_access(Access::Kind::kLoad, {Space::kShared});
  access.order = manner.is_relaxed ? Order::kRelaxed : Order::kAcquire;
  access.scope = manner.scope;
  access.route.tests_mbarrier = true;
  Words sources = generic_address(body, statement.operand(1), space.space);
  sources.push_back(body.guard);
  sources.push_back(body.read(statement.operand(2), has_parity ? kWord : kDoubleWord)[0]);
  const Words result = body.builder.new_registers(1);
  body.builder.emit(body.builder.graph.memory(Code::kLoad, access, result, sources, 0));
  body.write(statement.operand(0), result, kPredicate);
}

void translate_arrival(Body& body, Statement& statement, NamedSpace space, bool drops) {
  AsyncBuilder arrival(body, {.kind = Async::Kind::kSignal, .arrives = true, .drops = drops});
  arrival.op.must_not_complete = statement.take("noComplete");
  const bool expects = statement.take("expect_tx");
  take_order(arrival.op, statement);
  statement.finish(expects || statement.operand_count() == 3 ? 3 : 2);
  const Reg number = statement.operand_count() == 3 ? body.read_word(statement.operand(2)) : kOne;
  arrival.set_mbarrier(statement.operand(1), space);
  arrival.set(Async::kAmount, {expects ? kOne : number, expects ? number : kZero});
  if (statement.operand(0).kind == ptx::Operand::Kind::kSink) return arrival.emit();
  const Words state = body.builder.new_registers(2);
  arrival.emit(state);
  body.write(statement.operand(0), state, kDoubleWord);
}

void translate_byte_count(Body& body, Statement& statement, NamedSpace space) {
  AsyncBuilder count(body, {.kind = Async::Kind::kSignal});
  count.op.delivers = statement.require<bool>({{"expect_tx", false}, {"complete_tx", true}});
  take_order(count.op, statement);
  count.op.is_relaxed = true;
  statement.finish(2);
  count.set_mbarrier(statement.operand(0), space);
  count.set(Async::kExtra, {body.read_word(statement.operand(1))});
  count.emit();
}

}  // namespace

void translate_mbarrier(Body& body, Statement& statement) {
  statement.take("b64");
  const NamedSpace space = take_named_space(statement);
  if (statement.take("init")) return translate_set_up(body, statement, space, Async::Kind::kInit);
  if (statement.take("inval")) return translate_set_up(body, statement, space, Async::Kind::kInvalidate);
  if (!statement.take_any({"test_wait", "try_wait"}).empty()) return translate_test(body, statement, space);
  if (const std::string_view arrival = statement.take_any({"arrive", "arrive_drop"}); !arrival.empty())
    return translate_arrival(body, statement, space, arrival == "arrive_drop");
  if (!statement.take("pending_count")) return translate_byte_count(body, statement, space);
  statement.finish(2);
  body.write(statement.operand(0), {body.read(statement.operand(1), kDoubleWord)[1]}, kWord);
}

void translate_arrival_for_copies(Body& body, Statement& statement) {
  statement.take("arrive");
  statement.take("b64");
  // Without `.noinc` it first adds the arrival that it will make.
  AsyncBuilder arrival(body, {.kind = Async::Kind::kArriveForCopies, .arrives = statement.take("noinc")});
  const NamedSpace space = take_named_space(statement);
  statement.finish(1);
  // A generic address has 64 bits. The hardware takes one of 32 as an offset in shared memory.
  const bool is_offset = is_short_address(body, statement.operand(0));
  arrival.set_mbarrier(statement.operand(0), {is_offset ? Space::kShared : space.space, true});
  arrival.set(Async::kAmount, {arrival.op.arrives ? kOne : kZero});
  arrival.emit();
}

}  // namespace warpsan::lower
