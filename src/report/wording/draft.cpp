#include "report/wording/draft.h"

namespace warpsan::report {

void Draft::note_allocation(const machine::Object& object) {
  if (!object.is_allocation()) return;
  const std::string line = host_line(object.allocated_at);
  const std::string source = fmt::format("{}{}{}{}", object.is_piece ? "a pool, declared by " : "",
                                         call_name(object.name), line.empty() ? "" : " at ", line);
  const u32 argument = launch == nullptr ? 0 : launch->argument_for(object);
  if (argument == 0) return note("the allocation comes from {}", source);
  note("argument {} points into {} from {}", argument, counted(object.size, "byte"), source);
}

std::string Draft::wait_on_line(Pc pc) const {
  const lower::Async& wait = launch->async_at(pc);
  return fmt::format("{} on {}", wait_name(wait.queue, wait.number, wait.frees_source_only), line(pc));
}

}  // namespace warpsan::report
