#include "cuda/borrowed_memory.h"

namespace warpsan::cuda {

bool BorrowedMemory::is_there(const Use& use) {
  const std::optional<host::Lifetime::End> end = use.loan->end();
  if (end) memory_.report_gone(use.copy, use.writes, end->release);
  return !end;
}

bool BorrowedMemory::use(const order::Operation& copy, const Loan& loan, bool writes) {
  const Use use{copy, loan, writes};
  if (!is_there(use)) return false;
  unfinished_.insert_or_assign({loan.get(), copy.stream}, use);
  return true;
}

void BorrowedMemory::note_wait(const order::StreamClock& known) {
  std::erase_if(unfinished_, [&](const auto& entry) {
    return !is_there(entry.second) || known.includes(entry.second.copy.end());
  });
}

}  // namespace warpsan::cuda
