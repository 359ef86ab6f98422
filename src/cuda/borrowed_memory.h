// The host's ordinary memory that queued copies use in place, as those of a graph or a batch do. It has to
// exist from when such a copy is made until the host knows that the copy is over.
#pragma once

#include <map>
#include <memory>

#include "host/lifetime.h"
#include "run/host_memory.h"

namespace warpsan::cuda {

class BorrowedMemory {
 public:
  using Loan = std::shared_ptr<const host::Lifetime>;

  explicit BorrowedMemory(run::HostMemory& memory) : memory_(memory) {}

  // For a copy that is about to run. Returns whether the memory is still there, and otherwise reports it.
  bool use(const order::Operation& copy, const Loan& loan, bool writes);
  // The host has waited for this work.
  void note_wait(const order::StreamClock& known);

 private:
  struct Use {
    order::Operation copy;
    Loan loan;
    bool writes = false;
  };

  bool is_there(const Use& use);

  run::HostMemory& memory_;
  // The latest of each loan in each stream.
  std::map<std::pair<const host::Lifetime*, u32>, Use> unfinished_;
};

}  // namespace warpsan::cuda
