// The `tcgen05` instructions, and what their parts share. Their meaning is taken from the PTX ISA, and where
// that has only figures, from the layouts in CUTLASS.
#pragma once

#include "machine/async/async_step.h"
#include "machine/tmem/events.h"
#include "support/result.h"

namespace warpsan::machine {

using lower::TmemOp;

// Returns whether the lanes can go on; otherwise their path waits at a gate.
bool execute_tmem(const AsyncStep& at, const lower::Op& op);

// It is made when it is first needed.
TensorMemory& tensor_memory_of(Cta& cta);
// The other block of its pair, which has to exist.
inline Cta& peer_of(const Cta& cta) { return *cta.cluster[cta.rank ^ 1]; }
// The blocks that the instruction works on, the even one first.
std::span<const std::unique_ptr<Cta>> blocks_of(const AsyncStep& at);

template <typename Method, typename... Args>
void tell_of_tmem(const Step& step, Method method, const Args&... args) {
  AsyncObserver* const async = step.launch.observer->async();
  if (TmemObserver* const observer = async != nullptr ? async->tmem() : nullptr) (observer->*method)(args...);
}
inline void report_tmem_misuse(const Step& step, const TmemMisuse& misuse) {
  tell_of_tmem(step, &TmemObserver::misused, misuse);
}

// Operands that are invalid are a finding, and those that are unsupported end the launch.
void refuse_operands(const AsyncStep& at, const Error& error);
// For the result of an instruction whose fault has been reported.
void spoil_register(Step& step, lower::Slot slot);
// The first lane's value of an operand that all the lanes have to agree on.
u32 uniform_operand(const AsyncStep& at, u32 operand);

// allocation.cpp. The first two return whether the lanes can go on.
bool allocate_columns(const AsyncStep& at, const lower::Op& op);
bool free_columns(const AsyncStep& at);
// After the block's last thread has exited.
void report_leaked_columns(const Step& step);
// For a path that waits at one of the first two.
Wait allocation_wait(const Step& step, const Where& where);

// transfers.cpp
void load_from_tmem(const AsyncStep& at);
void store_to_tmem(const AsyncStep& at);

// moves.cpp. These are for one lane, as is the next.
void copy_to_tmem(const AsyncStep& at);
void shift_in_tmem(const AsyncStep& at);

// product.cpp
void multiply_in_tmem(const AsyncStep& at);

}  // namespace warpsan::machine
