#include "report/wording/host_waits.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "report/wording/names.h"

namespace warpsan::report {
namespace {

std::string activity_in(const HostState::Call& call) {
  if (call.name.empty()) return "has reached the end of the process, which counts as waiting for the device";
  const std::string line = host_line(call.stack);
  return fmt::format("{} `{}`{}{}", call.is_query ? "is polling with" : "is blocked in", call.name,
                     line.empty() ? "" : " at ", line);
}

std::string list_of(const std::vector<HostState::Thread>& threads) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> names;
  for (const HostState::Thread& thread : std::span(threads).first(std::min(threads.size(), kMostNamed)))
    names.push_back(thread.is_main ? "the main thread"
                                   : fmt::format("thread {} (`{}`)", thread.id, thread.name));
  if (threads.size() > kMostNamed) names.push_back(fmt::format("and {} more", threads.size() - kMostNamed));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string list_of(HostState::Wakers wakers) {
  std::vector<std::string_view> names;
  if (wakers.threads) names.emplace_back("a host thread");
  if (wakers.signal_handler) names.emplace_back("a signal handler");
  if (wakers.other_process) names.emplace_back("another process");
  return fmt::format("{}", fmt::join(names, " or "));
}

}  // namespace

std::vector<std::string> notes_on(const HostState& host) {
  std::vector<std::string> notes;
  for (const HostState::Call& call : host.calls) {
    std::string note = (host.calls.size() == 1 ? "the host " : "a host thread ") + activity_in(call);
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
  }
  if (host.is_outside_calls)
    notes.emplace_back(
        "the host is in no CUDA call that could return an error, so warpsan ended the process");
  if (!host.live_threads.empty()) {
    notes.push_back(fmt::format("these host threads were still alive, and did not end the wait in {}: {}",
                                counted(host.seconds, "second"), list_of(host.live_threads)));
  }
  return notes;
}

std::string help_for_slow_host() { return "if the host needs longer, raise `--host-timeout`"; }

std::string announce_wait(const std::string& kernel, const HostState& host) {
  return fmt::format(
      "warpsan: {} is waiting{}; {} could still end the wait, and gets {} (`--host-timeout`)\n",
      kernel.empty() ? "a host function" : fmt::format("`{}`", kernel),
      host.calls.empty() ? "" : ", and the host " + activity_in(host.calls[0]), list_of(host.wakers),
      counted(host.seconds, "second"));
}

Gap describe_endless_wait(const std::string& kernel, const HostState& host) {
  Gap gap{.cause = Gap::Cause::kLimit};
  if (kernel.empty()) {
    gap.cause = Gap::Cause::kProgramFailed;
    gap.message = "a host function does not return: it is asleep, and no host thread is left to wake it";
  } else {
    gap.message = fmt::format(
        "`{}` has waited {} for the host to write pinned or managed memory; {} could still do that, so a "
        "deadlock cannot be proved",
        kernel, counted(host.seconds, "second"), list_of(host.wakers));
  }
  gap.notes = notes_on(host);
  if (host.wakers.any()) gap.help = {help_for_slow_host()};
  return gap;
}

Gap describe_early_exit() {
  return {.cause = Gap::Cause::kProgramFailed,
          .message = "a signal handler or a host function called `exit` before the device's work had ended"};
}

}  // namespace warpsan::report
