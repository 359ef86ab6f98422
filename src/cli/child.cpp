#include "cli/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "report/files.h"

namespace warpsan::cli {
namespace {

sigset_t original_mask;
int last_interruption = 0;
std::chrono::steady_clock::time_point first_interruption;

sigset_t held_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // `nohup` and `&` ignore some
  }
  return signals;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& additions) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!additions.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : additions) entries.push_back(std::string(name).append("=").append(value));
  return entries;
}

}  // namespace

void hold_signals() {
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t signals = held_signals();
  sigaddset(&signals, SIGPIPE);  // a closed standard error must not cost the JSON report
  sigprocmask(SIG_BLOCK, &signals, &original_mask);
}

int interruption() { return last_interruption; }

Result<Child> Child::start(const Command& command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!command.output.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, command.output.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original_mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = environment_with(command.environment);
  pid_t id = 0;
  const int error = posix_spawn(&id, command.program.c_str(), &actions, &attributes,
                                pointers_to(arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) return report::file_error("run", command.arguments[0]);
  return Child(id);
}

std::optional<report::ProgramStatus> Child::wait_for(std::chrono::milliseconds time) const {
  const sigset_t signals = held_signals();
  const timespec timeout{time.count() / 1000, time.count() % 1000 * 1'000'000};
  siginfo_t info{};
  if (const int signal = sigtimedwait(&signals, &info, &timeout); signal > 0 && signal != SIGCHLD) {
    // The terminal sends its signals to the child as well. A second one means that the child ignored the
    // first, unless it comes at once: `timeout` sends one to us and one to our group.
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(last_interruption, signal) == 0) first_interruption = now;
    const bool is_repeated = now - first_interruption > std::chrono::milliseconds(250);
    if (is_repeated || info.si_code != SI_KERNEL) kill(id_, is_repeated ? SIGKILL : signal);
  }
  int status = 0;
  if (waitpid(id_, &status, WNOHANG) != id_) return std::nullopt;
  if (WIFSIGNALED(status)) return report::ProgramStatus{128 + WTERMSIG(status), WTERMSIG(status)};
  return report::ProgramStatus{WEXITSTATUS(status)};
}

report::ProgramStatus Child::wait() const {
  for (;;) {
    if (const auto status = wait_for(std::chrono::seconds(1))) return *status;
  }
}

}  // namespace warpsan::cli
