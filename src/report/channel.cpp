// The writing end of the protocol in wire.h.
#include "report/channel.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sys/file.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <sstream>

#include "report/files.h"
#include "report/wire.h"

namespace warpsan::report {
namespace {

namespace fs = std::filesystem;
constexpr auto kRelaxed = std::memory_order_relaxed;

// Goes up in the child of each fork, which spares the cheap calls a getpid.
std::atomic<u64> fork_depth;

std::vector<std::string> own_arguments() {
  std::istringstream line(read_file("/proc/self/cmdline").value_or(""));
  std::vector<std::string> arguments;
  for (std::string argument; std::getline(line, argument, '\0');) arguments.push_back(argument);
  return arguments;
}

// One process's file. No descriptor is kept, since the program may close any that it does not know.
class ProcessFile {
 public:
  static Result<ProcessFile> create(const fs::path& folder) {
    std::random_device random;
    const std::string name = fmt::format("{:08x}{:08x}", random(), random());
    const fs::path draft = folder / name;
    const Descriptor file(open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    // Written out in full, so that a full disk is an error here and not a SIGBUS later.
    const std::string start =
        std::string(sizeof(wire::StatusPage), '\0') + wire::encode(wire::ProcessRecord{own_arguments()});
    if (!file || flock(file.get(), LOCK_EX) != 0 || !write_all(file.get(), start)) {
      return file_error("write", draft);
    }

    ProcessFile result;
    result.page_ = wire::map_page(file.get());
    if (!result.page_) return file_error("map", draft);
    result.path_ = folder / fmt::format("{}{}", wire::kFilePrefix, name);
    if (rename(draft.c_str(), result.path_.c_str()) != 0) return file_error("write", result.path_);
    return result;
  }

  wire::StatusPage& page() const { return *page_; }

  void append(const wire::Record& record) const {
    const Descriptor file(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file || !write_all(file.get(), wire::encode(record))) page_->lost_records = true;
  }

 private:
  fs::path path_;
  wire::MappedPage page_;
};

class ChannelSink final : public Sink {
 public:
  ChannelSink(fs::path folder, ProcessFile file) : folder_(std::move(folder)), file_(std::move(file)) {}

  void finding(u32 id, const Finding& finding) override {
    follow_fork();
    Entry& entry = entries_[id];
    entry.finding = finding;
    send(id, entry);
  }

  void count(u32 id, u64 count) override {
    follow_fork();
    const auto found = entries_.find(id);
    if (found == entries_.end() || found->second.finding.count == count) return;
    Entry& entry = found->second;
    entry.finding.count = count;
    if (entry.sent && id < file_.page().counts.size()) {
      file_.page().counts[id].store(entry.own_count(), kRelaxed);
    } else {
      send(id, entry);
    }
  }

  void retract(u32 id) override {
    follow_fork();
    entries_.erase(id);
    file_.append(wire::RetractionRecord{id});
  }

  void gap(const Gap& gap) override {
    follow_fork();
    file_.append(gap);
  }

  void unexplored(const std::string& message) override {
    follow_fork();
    file_.append(wire::UnexploredRecord{message});
  }

  void over_budget(const std::string& kernel) override {
    follow_fork();
    file_.append(wire::OverBudgetRecord{kernel});
  }

  void totals(const Totals& totals) override {
    follow_fork();
    wire::StatusPage& page = file_.page();
    const bool launch_ended = totals.unfinished_launches < latest_.unfinished_launches;
    latest_ = totals;
    page.unfinished_launches.store(totals.unfinished_launches, kRelaxed);
    page.launches.store(totals.launches - inherited_.launches, kRelaxed);
    page.warp_instructions.store(totals.warp_instructions - inherited_.warp_instructions, kRelaxed);
    page.timing_dependent.store(totals.timing_dependent, kRelaxed);
    page.used_lockstep.store(totals.used_lockstep, kRelaxed);
    page.unchecked_launches.store(totals.unchecked_launches, kRelaxed);
    page.used_filters.store(totals.used_filters, kRelaxed);
    page.exploration = totals.exploration;
    page.screening = totals.screening;
    if (launch_ended && page.progress_shown.load(kRelaxed) && isatty(STDERR_FILENO) != 0) {
      page.progress_shown = !write_all(STDERR_FILENO, wire::kEraseLine);
    }
  }

  void progress(const Progress& progress) override {
    follow_fork();
    wire::StatusPage& page = file_.page();
    page.kernel[progress.kernel.copy(page.kernel.data(), page.kernel.size() - 1)] = '\0';
    page.blocks.store(progress.blocks, kRelaxed);
    page.blocks_done.store(progress.blocks_done, kRelaxed);
  }

  void launch_file(LaunchChoice choice, std::string_view bytes) override {
    const fs::path path = wire::launch_file_path(folder_, choice);
    std::error_code ignored;
    if (!fs::exists(path, ignored) && !replace_file(path, bytes)) file_.page().lost_records = true;
  }

  std::atomic<bool>* interruption() override { return &file_.page().is_interrupted; }

 private:
  struct Entry {
    Finding finding;
    u64 inherited_count = 0;  // reported by the process that forked this one
    bool sent = false;

    u64 own_count() const { return finding.count > inherited_count ? finding.count - inherited_count : 1; }
  };

  void send(u32 id, Entry& entry) {
    wire::FindingRecord record{id, entry.finding};
    record.finding.count = entry.own_count();
    if (id < file_.page().counts.size()) file_.page().counts[id].store(record.finding.count, kRelaxed);
    file_.append(record);
    entry.sent = true;
  }

  // A forked child takes a file of its own, and reports only what it adds.
  void follow_fork() {
    if (fork_depth_ == fork_depth.load(kRelaxed)) return;
    fork_depth_ = fork_depth;
    Result<ProcessFile> file = ProcessFile::create(folder_);
    if (!file) {
      file_.page().lost_records = true;
      return;
    }
    file_ = std::move(*file);
    inherited_ = latest_;
    for (auto& [id, entry] : entries_) {
      entry.inherited_count = entry.finding.count;
      entry.sent = false;
    }
  }

  fs::path folder_;
  ProcessFile file_;
  u64 fork_depth_ = fork_depth;
  std::map<u32, Entry> entries_;
  Totals latest_;
  Totals inherited_;
};

}  // namespace

Result<Connection> connect_to_parent(wire::Variables variables) {
  const char* folder = std::getenv(variables.folder);
  const char* text = std::getenv(variables.settings);
  if (folder == nullptr || text == nullptr) return invalid("this program was not started by `warpsan run`");
  const std::optional<Settings> settings = wire::decode_settings(text);
  if (!settings) return invalid("this program was started by another version of warpsan");

  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++fork_depth; });
  return ProcessFile::create(folder).map([&](ProcessFile file) {
    return Connection{*settings, std::make_unique<ChannelSink>(folder, std::move(file))};
  });
}

}  // namespace warpsan::report
