// Starting a program, with no shell in between, and waiting for it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/report.h"
#include "support/result.h"

namespace warpsan::cli {

struct Command {
  std::filesystem::path program;
  std::vector<std::string> arguments;              // starting with the name that it sees as its own
  std::map<std::string, std::string> environment;  // added to ours
  std::filesystem::path output;  // takes both its output streams, and leaves it no input; empty to share ours
};

// From here on, a signal that would end warpsan is passed to the child that it is waiting for.
void hold_signals();
// The last such signal, or 0.
int interruption();

class Child {
 public:
  static Result<Child> start(const Command& command);

  // Nothing if it is still running after that time.
  std::optional<report::ProgramStatus> wait_for(std::chrono::milliseconds time) const;
  report::ProgramStatus wait() const;

 private:
  explicit Child(pid_t id) : id_(id) {}

  pid_t id_;
};

}  // namespace warpsan::cli
