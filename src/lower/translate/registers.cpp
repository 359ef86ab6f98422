// `setmaxnreg`, with which the warpgroups of a block share out its registers.
#include "lower/translate/async.h"
#include "lower/translate/matrices.h"

namespace warpsan::lower {

void translate_setmaxnreg(Body& body, Statement& statement) {
  const auto kind = statement.require<Async::Kind>(
      {{"inc", Async::Kind::kRaiseRegisters}, {"dec", Async::Kind::kLowerRegisters}});
  statement.take("sync");
  statement.take("aligned");
  statement.take_type();
  statement.finish(1);
  const u32 count = immediate(statement, 0);
  if (count < 24 || count > 256 || count % 8 != 0)
    fail_invalid("the count of `setmaxnreg` has to be a multiple of 8 from 24 to 256");
  body.builder.graph.program.sets_registers = true;
  emit_meeting(body.builder);
  AsyncBuilder(body, {.kind = kind, .number = count}).emit();
}

}  // namespace warpsan::lower
