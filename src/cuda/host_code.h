// Hands the program's own accesses to protected pages to the race detector.
//
// An access faults, and its thread takes the call lock. The instruction is decoded, judged to the byte, and
// executed on a copy of its operand, so that the page stays protected. A page is opened if no byte of it can
// race any more, or for an instruction that cannot be run in this way. System calls do not fault but fail, so
// the C library's common ones announce their buffers: see IoBuffer.
//
// Invariant: a fault outside the registered bytes of an edge allocates nothing and waits for no lock, since
// its thread may be inside `malloc`.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "cuda/host_pages.h"
#include "cuda/timeline.h"
#include "host/single_step.h"

namespace warpsan::cuda {

class HostCode final : CallLock::Listener {
 public:
  using Range = host::Range;

  HostCode(run::Simulator& simulator, Timeline& timeline, CallLock& lock);

  void add_allocation(Range bytes) { pages_.add_allocation(bytes); }
  void add_registration(u64 allocation, Range bytes);
  void remove(u64 allocation) { pages_.remove(allocation); }
  bool is_registered(u64 address) const { return pages_.is_registered(address); }

  // At the start of each CUDA call, and on either side of each growth of the host's knowledge.
  void begin_call();
  void note_wait();
  // For a call that reads the bytes at once.
  void check_read(Range bytes, const std::string& call) { check(Kind::kRead, bytes, nullptr, call); }

 private:
  friend class IoBuffer;
  using Kind = run::HostAccess::Kind;

  // After this many errors from one place in the program, each further one opens its page.
  static constexpr u32 kMostErrors = 256;

  // An instruction that is being executed on a copy.
  struct Step {
    host::Instruction instruction;
    bool is_judged = false;
  };

  void on_locked() override { pages_.open_edges(); }
  void on_unlocking() override;
  void before_work();
  void update_pages();
  void check_unseen_writes();

  bool handle(const host::Fault& fault);
  bool is_worth_retrying(const host::Fault& fault) const;
  void guarded(const std::function<void()>& body);
  void execute(const host::Fault& fault);
  bool opens_clear_page(u64 address);
  void begin_step(const host::Fault& fault, const host::Instruction& instruction, bool is_ours);
  void finish_step(ucontext_t& context);
  void execute_string(const host::Fault& fault, const host::Instruction& instruction);

  // The operation that the present accesses belong to. `enter` gives it a place in the program.
  const order::Operation& present();
  void enter(std::string name, u64 interrupted = 0);
  bool needs_judging(Kind kind, Range bytes);
  // `values` is as in run::HostAccess.
  void judge(Kind kind, Range bytes, u8* values);
  void check(Kind kind, Range bytes, u8* values, std::string name, u64 interrupted = 0);

  HostPages pages_;
  run::HostMemory& memory_;
  Timeline& timeline_;
  CallLock& lock_;
  std::optional<host::SingleStep> stepper_;  // from the first protected page on
  std::optional<Step> step_;
  std::optional<order::Operation> present_;
  const order::Operation* host_function_ = nullptr;  // that `present_` is a part of
  std::unordered_map<u64, u32> errors_;              // by Operation::host_code
  std::set<u64> early_readers_;                      // the code that has read too early since the last wait
  // A launch has run while registered memory was open, so the host may have polled it unseen.
  bool was_unwatched_ = false;
  bool has_worked_ = false;
};

// A buffer that the program is passing to the C library. It is checked, and stays open while this exists.
class IoBuffer {
 public:
  enum class Use : u8 { kRead, kWrite, kInternal };

  // `call` is "fread" or the like, and `use` is what that does to the buffer.
  IoBuffer(const char* call, host::Range bytes, Use use);
  ~IoBuffer();
  IoBuffer(const IoBuffer&) = delete;
  IoBuffer& operator=(const IoBuffer&) = delete;

 private:
  host::Range bytes_;  // empty unless it has been exempted
};

// Whether the thread is inside `free`, which makes no system call on the bytes that it touches.
[[gnu::tls_model("initial-exec")]] inline thread_local bool is_freeing = false;

}  // namespace warpsan::cuda
