// Block barriers and warp collectives. They are never guarded here: the other lanes have branched round.
#include "lower/translate/instructions.h"

namespace warpsan::lower {
namespace {

using Meeting = Collective::Kind;

// The mask is the last operand, and the first source.
Reg read_mask(Body& body, const Statement& statement, Collective collective) {
  return collective.has_mask ? body.read_word(statement.operand(statement.operand_count() - 1)) : kZero;
}

// Every collective but `bar.warp.sync` gives a word and a predicate, as in `d|p`.
void emit_collective(Body& body, const Statement& statement, Collective collective, Words sources) {
  sources.insert(sources.begin(), read_mask(body, statement, collective));
  const Words results = body.builder.new_registers(2);
  body.builder.emit(Code::kCollective, collective, results, std::move(sources));
  const ptx::Operand& target = statement.operand(0);
  if (target.kind != ptx::Operand::Kind::kPair) return body.write(target, {results[0]}, kWord);
  body.write(target.elements[0], {results[0]}, kWord);
  body.write(target.elements[1], {results[1]}, kPredicate);
}

void translate_warp_barrier(Body& body, Statement& statement) {
  statement.take("sync");
  statement.finish(1);
  body.builder.emit(Code::kCollective, Collective{}, {}, {body.read_word(statement.operand(0))});
}

// Turns a float into a signed integer that is ordered as it is, with -0 below +0, and back again.
Reg flip_if_negative(Builder& builder, Reg word) {
  const Reg sign = builder.compute("shr.s32", {word, builder.graph.literal(31)});
  return builder.compute("xor.b32", {word, builder.compute("shr.u32", {sign, kOne})});
}

// It reduces such integers. A NaN becomes the one that always wins, or that always loses.
void translate_float_redux(Body& body, Statement& statement) {
  constexpr u32 kLargest = 0x7fff'ffff;  // and the canonical NaN
  const bool is_max = statement.require<bool>({{"max", true}, {"min", false}});
  const bool takes_magnitude = statement.take("abs");
  const bool keeps_nan = statement.take("NaN");
  statement.take("sync");
  statement.finish(3);
  Builder& builder = body.builder;
  const Reg largest = builder.graph.literal(kLargest);
  const auto unless_nan = [&](Reg tested, Reg value, Reg otherwise) {
    return builder.compute("selp.b32", {otherwise, value, builder.compute("setp.nan.f32", {tested, tested})});
  };
  Reg value = body.read(statement.operand(1), {.is_float = true})[0];
  if (takes_magnitude) value = builder.compute("and.b32", {value, largest});
  const Reg key = unless_nan(value, flip_if_negative(builder, value),
                             builder.graph.literal(is_max == keeps_nan ? kLargest : ~kLargest));
  const Collective collective{.kind = is_max ? Meeting::kReduceMax : Meeting::kReduceMin, .is_signed = true};
  const Words results = builder.new_registers(2);
  builder.emit(Code::kCollective, collective, results, {read_mask(body, statement, collective), key});
  const Reg extreme = flip_if_negative(builder, results[0]);
  body.write(statement.operand(0), {unless_nan(extreme, extreme, largest)}, kWord);
}

}  // namespace

void translate_barrier(Body& body, Statement& statement) {
  if (statement.take("warp")) return translate_warp_barrier(body, statement);
  if (statement.take("cluster")) return translate_cluster_barrier(body, statement);
  Barrier barrier;
  statement.take("cta");
  barrier.aligned = statement.take("aligned") || statement.is("bar");
  if (statement.take("red")) {
    barrier.kind = statement.require<Barrier::Kind>(
        {{"popc", Barrier::Kind::kPopc}, {"and", Barrier::Kind::kAnd}, {"or", Barrier::Kind::kOr}});
    statement.take_type();
  } else {
    barrier.kind = statement.require<Barrier::Kind>(
        {{"sync", Barrier::Kind::kSync}, {"arrive", Barrier::Kind::kArrive}});
  }
  const size_t fewest = barrier.reduces() ? 3 : 1;
  barrier.has_count = statement.operand_count() > fewest || barrier.kind == Barrier::Kind::kArrive;
  statement.finish(fewest + (barrier.has_count ? 1 : 0));

  const size_t id = barrier.reduces() ? 1 : 0;
  Words sources{body.read_word(statement.operand(id)),
                barrier.has_count ? body.read_word(statement.operand(id + 1)) : kZero};
  if (!barrier.reduces()) return body.builder.emit(Code::kBarrier, barrier, {}, sources);
  sources.push_back(body.read(statement.operand(statement.operand_count() - 1), kPredicate)[0]);
  const Words result = body.builder.new_registers(1);
  body.builder.emit(Code::kBarrier, barrier, result, sources);
  body.write(statement.operand(0), result, kWord);
}

void translate_shuffle(Body& body, Statement& statement) {
  const Collective collective{.kind = statement.require<Meeting>({{"up", Meeting::kShuffleUp},
                                                                  {"down", Meeting::kShuffleDown},
                                                                  {"bfly", Meeting::kShuffleXor},
                                                                  {"idx", Meeting::kShuffleIndex}}),
                              .has_mask = statement.take("sync")};
  statement.take("b32");
  statement.finish(collective.has_mask ? 5 : 4);
  emit_collective(body, statement, collective,
                  {body.read_word(statement.operand(1)), body.read_word(statement.operand(2)),
                   body.read_word(statement.operand(3))});
}

void translate_vote(Body& body, Statement& statement) {
  const Collective collective{.kind = statement.require<Meeting>({{"all", Meeting::kVoteAll},
                                                                  {"any", Meeting::kVoteAny},
                                                                  {"uni", Meeting::kVoteUniform},
                                                                  {"ballot", Meeting::kBallot}}),
                              .has_mask = statement.take("sync")};
  statement.take_any({"pred", "b32"});
  statement.finish(collective.has_mask ? 3 : 2);
  emit_collective(body, statement, collective, body.read(statement.operand(1), kPredicate));
}

void translate_match(Body& body, Statement& statement) {
  const Collective collective{
      .kind = statement.require<Meeting>({{"any", Meeting::kMatchAny}, {"all", Meeting::kMatchAll}})};
  statement.take("sync");
  const isa::OperandType type = statement.take_type();
  statement.finish(3);
  Words value = body.read(statement.operand(1), type);
  value.resize(2, kZero);
  emit_collective(body, statement, collective, value);
}

void translate_redux(Body& body, Statement& statement) {
  if (statement.take("f32")) return translate_float_redux(body, statement);
  const Collective collective{.kind = statement.require<Meeting>({{"add", Meeting::kReduceAdd},
                                                                  {"min", Meeting::kReduceMin},
                                                                  {"max", Meeting::kReduceMax},
                                                                  {"and", Meeting::kReduceAnd},
                                                                  {"or", Meeting::kReduceOr},
                                                                  {"xor", Meeting::kReduceXor}}),
                              .is_signed = statement.take_any({"s32", "u32", "b32"}) == "s32"};
  statement.take("sync");
  statement.finish(3);
  emit_collective(body, statement, collective, {body.read_word(statement.operand(1))});
}

void translate_elect(Body& body, Statement& statement) {
  statement.take("sync");
  statement.finish(2);
  emit_collective(body, statement, {.kind = Meeting::kElect}, {});
}

void translate_activemask(Body& body, Statement& statement) {
  statement.take("b32");
  statement.finish(1);
  body.builder.emit(Code::kActiveMask, 0U, body.place_for(statement.operand(0), kWord), {});
}

void translate_nanosleep(Body& body, Statement& statement) {
  statement.take("u32");
  statement.finish(1);
  body.builder.emit(Code::kSleep, 0U, {}, {body.read_word(statement.operand(0))});
}

void translate_griddepcontrol(Body& body, Statement& statement) {
  const auto action = statement.require<DependencyAction>(
      {{"wait", DependencyAction::kWait}, {"launch_dependents", DependencyAction::kLaunchDependents}});
  statement.finish(0);
  body.builder.emit(Code::kDependency, static_cast<u32>(action), {}, {});
}

}  // namespace warpsan::lower
