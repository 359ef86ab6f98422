#include "host/single_step.h"

#include <sys/mman.h>

#include <system_error>
#include <utility>

namespace warpsan::host {
namespace {

// Linux saves only 64 bits, and other data follows them.
u64& mask_in(ucontext_t& context) { return *reinterpret_cast<u64*>(&context.uc_sigmask); }

constexpr u64 bit_for(int signal) { return u64{1} << (signal - 1); }

}  // namespace

SingleStep::SingleStep() : pages_(map_zeroed(2 * kPageBytes, 0)) {
  if (mprotect(pages_.get(), kPageBytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "making a page executable");
}

u8* SingleStep::begin(const Instruction& instruction, ucontext_t& context) {
  constexpr u8 kHalt = 0xF4;  // which is privileged
  // Some instructions insist on alignment.
  operand_ = pages_.get() + kPageBytes + instruction.operand.begin % Instruction::kWidestOperand;
  u8* const end = instruction.relocate(pages_.get(), operand_);
  *end = kHalt;
  end_ = reinterpret_cast<u64>(end);

  greg_t& counter = context.uc_mcontext.gregs[REG_RIP];
  next_instruction_ = counter + instruction.code.size();
  counter = reinterpret_cast<greg_t>(pages_.get());
  blocked_signals_ = std::exchange(mask_in(context), ~bit_for(SIGSEGV));
  return operand_;
}

const u8* SingleStep::finish(ucontext_t& context) {
  context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(next_instruction_);
  mask_in(context) = blocked_signals_;
  return operand_;
}

}  // namespace warpsan::host
