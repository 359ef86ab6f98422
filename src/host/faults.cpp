#include "host/faults.h"

#include <atomic>
#include <cerrno>
#include <utility>

#include "host/next_definition.h"
#include "support/zeroed.h"

// Its frame lets an unwinder find the way back to the first stack.
extern "C" void warpsan_call_on_stack(const void* argument, void (*function)(const void*), void* top);
asm(R"(
  .pushsection .text
  .hidden warpsan_call_on_stack
  .type warpsan_call_on_stack, @function
warpsan_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .popsection
)");

namespace warpsan::host {
namespace {

constexpr size_t kLargeStackBytes = 1 << 20;

std::atomic<FaultHandler*> our_handler = nullptr;
struct sigaction program_action {};
u8* large_stack = nullptr;

void pass_to_program(siginfo_t* info, ucontext_t* context) {
  const struct sigaction action = program_action;
  const bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    // A fault then happens again, and ends the process.
    WARPSAN_NEXT(sigaction)(SIGSEGV, &action, nullptr);
    if (was_sent) raise(SIGSEGV);
    return;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) program_action = {};
  sigset_t blocked;
  sigorset(&blocked, &context->uc_sigmask, &action.sa_mask);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(SIGSEGV, info, context)
                                      : action.sa_handler(SIGSEGV);
}

void on_signal(int /*signal*/, siginfo_t* info, void* state) {
  constexpr greg_t kFaultOnWrite = 2;
  auto* const context = static_cast<ucontext_t*>(state);
  const int saved_error = errno;
  const bool is_handled =
      info->si_code > 0 &&
      our_handler.load()({.address = reinterpret_cast<u64>(info->si_addr),
                          .writes = (context->uc_mcontext.gregs[REG_ERR] & kFaultOnWrite) != 0,
                          .is_protection = info->si_code == SEGV_ACCERR,
                          .context = *context});
  errno = saved_error;
  if (!is_handled) pass_to_program(info, context);
}

}  // namespace

void catch_faults(FaultHandler* handler) {
  large_stack = map_zeroed(kLargeStackBytes, 0).release();
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  // A handler of the program's for a stack overflow needs its signal stack.
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigdelset(&action.sa_mask, SIGSEGV);
  our_handler = handler;
  WARPSAN_NEXT(sigaction)(SIGSEGV, &action, &program_action);
}

int change_action(int signal, const struct sigaction* action, struct sigaction* old) {
  struct sigaction changed = action != nullptr ? *action : program_action;
  sigdelset(&changed.sa_mask, SIGSEGV);
  if (signal != SIGSEGV || our_handler == nullptr)
    return WARPSAN_NEXT(sigaction)(signal, action != nullptr ? &changed : nullptr, old);
  const struct sigaction before = std::exchange(program_action, changed);
  if (old != nullptr) *old = before;
  return 0;
}

void run_on_large_stack(const std::function<void()>& body) {
  const auto call = [](const void* function) { (*static_cast<const std::function<void()>*>(function))(); };
  warpsan_call_on_stack(&body, call, large_stack + kLargeStackBytes);
}

}  // namespace warpsan::host
