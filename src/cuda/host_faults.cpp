// The part of HostCode that runs in the signal handler.
#include <cstring>
#include <thread>

#include "cuda/host_code.h"

namespace warpsan::cuda {
namespace {

using host::Instruction;

constexpr const char* kHostCodeName = "host code";

}  // namespace

bool HostCode::handle(const host::Fault& fault) {
  if (stepper_->ends_with(fault)) {
    guarded([&] { finish_step(fault.context); });
    lock_.unlock();
    return true;
  }
  if (!fault.is_protection) return false;
  const Range byte = Range::of(fault.address, 1);
  // It is in a CUDA call, or in a signal handler that has interrupted one.
  if (lock_.is_held_by_this_thread()) return pages_.open_for_now(byte);

  if (pages_.may_be_allocated(byte)) {
    lock_.lock();
  } else if (!lock_.try_lock()) {
    if (!pages_.has_protected_registrations()) return is_worth_retrying(fault);
    std::this_thread::yield();
    return true;
  }
  const bool is_ours = pages_.forbids(fault.address, fault.writes);
  if (is_ours) guarded([&] { execute(fault); });
  if (!step_) lock_.unlock();
  return is_ours || is_worth_retrying(fault);
}

// Another thread may have opened the page since the fault. If none has between two, it is the program's own.
bool HostCode::is_worth_retrying(const host::Fault& fault) const {
  [[gnu::tls_model("initial-exec")]] thread_local std::pair<u64, u64> last_try;
  const std::pair now(fault.address, pages_.openings());
  const bool is_new = now != last_try;
  last_try = is_new ? now : std::pair<u64, u64>();
  return is_new;
}

void HostCode::guarded(const std::function<void()>& body) {
  host::run_on_large_stack([&] {
    try {
      body();
    } catch (const std::exception& error) {
      timeline_.report_internal_error(error);
    }
  });
}

// A poll may have ordered the page's work, or the work may not have touched it after all.
bool HostCode::opens_clear_page(u64 address) {
  if (pages_.is_edge(address) || needs_judging(Kind::kWrite, Range::page_at(address))) return false;
  pages_.open(address);
  return true;
}

void HostCode::execute(const host::Fault& fault) {
  if (opens_clear_page(fault.address)) return;
  const Instruction instruction = host::decode(fault.context.uc_mcontext);
  const bool has_operand = instruction.form == Instruction::Form::kOperand;
  const bool is_exact = has_operand && !instruction.is_inexact;
  const Range bytes = is_exact ? instruction.operand : Range::of(fault.address, 1);
  bool is_ours = false;
  pages_.for_each_part(has_operand ? instruction.operand : bytes,
                       [&](Range /*part*/, u64 /*allocation*/) { is_ours = true; });

  // The C library may be about to pass these bytes to Linux, as it does with a file's buffer or a mutex.
  const bool may_enter_linux =
      (instruction.is_atomic || (!is_ours && pages_.is_edge(fault.address) && !is_freeing)) &&
      host::is_in_c_library(fault.code());
  // Other threads and processes can reach registered memory while the copy is in use.
  const bool must_be_in_place = instruction.is_atomic && !pages_.may_be_allocated(bytes);
  const bool may_leave_memory =
      instruction.is_inexact && instruction.operand.pages().size() > host::kPageBytes;
  if (has_operand && !may_enter_linux && !must_be_in_place && !may_leave_memory)
    return begin_step(fault, instruction, is_ours);
  if (is_ours &&
      (instruction.form == Instruction::Form::kCopy || instruction.form == Instruction::Form::kFill))
    return execute_string(fault, instruction);
  if (is_ours) {
    pages_.reach(bytes);
    const Kind kind = instruction.is_atomic ? Kind::kAtomic : (fault.writes ? Kind::kWrite : Kind::kRead);
    check(kind, bytes, nullptr, kHostCodeName, fault.code());
  }
  pages_.open(fault.address);
}

void HostCode::begin_step(const host::Fault& fault, const Instruction& instruction, bool is_ours) {
  const Range operand = instruction.operand;
  std::array<u8, Instruction::kWidestOperand> values{};
  std::memcpy(values.data(), pages_.reach(operand), operand.size());
  const bool is_judged = is_ours && instruction.writes && needs_judging(Kind::kWrite, operand);
  if (is_judged) {
    enter(kHostCodeName, fault.code());
  } else if (is_ours && !instruction.writes) {
    const Range read = instruction.is_inexact ? Range::of(fault.address, 1) : operand;
    check(Kind::kRead, read, instruction.is_inexact ? nullptr : values.data(), kHostCodeName, fault.code());
  }
  std::memcpy(stepper_->begin(instruction, fault.context), values.data(), operand.size());
  step_ = Step{instruction, is_judged};
}

void HostCode::finish_step(ucontext_t& context) {
  const auto [instruction, is_judged] = *std::exchange(step_, std::nullopt);
  const Range operand = instruction.operand;
  std::array<u8, Instruction::kWidestOperand> values{};
  std::memcpy(values.data(), stepper_->finish(context), operand.size());
  if (!instruction.writes) return;

  u8* const memory = pages_.reach(operand);
  if (is_judged && !instruction.is_inexact)
    judge(instruction.is_atomic ? Kind::kAtomic : Kind::kWrite, operand,
          instruction.is_atomic && !instruction.adds ? nullptr : values.data());
  // Of a masked store, only the bytes that change are known to be written.
  for (u64 index = 0; instruction.is_inexact && index < operand.size(); ++index) {
    if (values[index] == memory[index]) continue;
    if (is_judged) judge(Kind::kWrite, Range::of(operand.begin + index, 1), &values[index]);
    memory[index] = values[index];
  }
  if (!instruction.is_inexact) std::memcpy(memory, values.data(), operand.size());
  pages_.note_seen_write(operand);
}

// It does the elements up to the next page, and leaves the rest to the instruction.
void HostCode::execute_string(const host::Fault& fault, const Instruction& instruction) {
  auto& registers = fault.context.uc_mcontext.gregs;
  const bool copies = instruction.form == Instruction::Form::kCopy;
  const u64 element = instruction.element_bytes;
  const auto elements_left_at = [&](u64 address) {
    return std::max<u64>((Range::page_at(address).end - address) / element, 1);
  };
  u64 count = std::min<u64>(registers[REG_RCX], elements_left_at(registers[REG_RDI]));
  if (copies) count = std::min(count, elements_left_at(registers[REG_RSI]));
  // A target that begins within the source repeats what has just been copied.
  const u64 distance = registers[REG_RDI] - registers[REG_RSI];
  if (copies && distance < count * element) count = std::max<u64>(distance / element, 1);

  const Range target = Range::of(registers[REG_RDI], count * element);
  std::array<u8, host::kPageBytes> values{};
  if (copies) {
    const Range source = Range::of(registers[REG_RSI], target.size());
    std::memcpy(values.data(), pages_.reach(source), source.size());
    check(Kind::kRead, source, nullptr, kHostCodeName, fault.code());
    registers[REG_RSI] = static_cast<greg_t>(source.end);
  } else {
    for (u64 index = 0; index < count; ++index)
      std::memcpy(&values[index * element], &registers[REG_RAX], element);
  }
  u8* const memory = pages_.reach(target);
  check(Kind::kWrite, target, values.data(), kHostCodeName, fault.code());
  std::memcpy(memory, values.data(), target.size());
  pages_.note_seen_write(target);
  registers[REG_RDI] = static_cast<greg_t>(target.end);
  registers[REG_RCX] -= static_cast<greg_t>(count);
}

}  // namespace warpsan::cuda
