// The reading end of the protocol in wire.h.
#include "report/collector.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cstring>
#include <thread>

#include "report/typography.h"
#include "source/names.h"

namespace warpsan::report {
namespace {

namespace fs = std::filesystem;

constexpr auto kSlowLaunch = std::chrono::seconds(1);
constexpr auto kLastWait = std::chrono::seconds(2);

void drop_generated_frames(SourceLocation& site) {
  const auto generated = [](const Frame& frame) { return source::is_generated_path(frame.file); };
  std::erase_if(site.stack, generated);
  std::erase_if(site.host_stack, generated);
}

Gap lost_records(std::string process) {
  return {.cause = Gap::Cause::kInternalError,
          .message = "part of what a process reported was lost",
          .help = {"check that the temporary folder ($TMPDIR, or /tmp) has room"},
          .process = std::move(process)};
}

Gap outlived_command(std::string process) {
  return {.cause = Gap::Cause::kProgramFailed,
          .message = "a process that uses CUDA was still running when the command ended",
          .help = {"make the command wait for the processes that it starts"},
          .process = std::move(process)};
}

}  // namespace

Collector::Collector(fs::path folder, Settings settings, Alias alias)
    : folder_(std::move(folder)), settings_(std::move(settings)), alias_(std::move(alias)) {}

std::map<std::string, std::string> Collector::environment() const {
  const wire::Variables names = settings_.gpu.is_on ? wire::kGpuVariables : wire::kSimulatorVariables;
  return {{names.folder, folder_}, {names.settings, wire::encode_settings(settings_)}};
}

News Collector::poll() {
  News news;
  read_processes(news);
  return news;
}

void Collector::read_processes(News& news) {
  open_new_files();
  for (auto each = running_.begin(); each != running_.end();) {
    auto& [path, process] = *each;
    // The lock is tried first, so that nothing can be written after the last read.
    const bool ended = flock(process.file.get(), LOCK_SH | LOCK_NB) == 0;
    read_records(process, news);
    if (ended) {
      retire(process, news);
      unlink(path.c_str());
    }
    each = ended ? running_.erase(each) : std::next(each);
  }
}

std::optional<Progress> Collector::slow_launch(Clock::time_point now) {
  std::optional<Progress> slow;
  for (auto& [path, process] : running_) {
    wire::StatusPage& page = *process.page;
    const std::pair<u64, u64> launch{page.launches, page.unfinished_launches};
    if (std::exchange(process.launch, launch) != launch) process.launch_seen = now;
    const bool shown =
        !slow && launch.second > 0 && page.blocks > 0 && now - process.launch_seen > kSlowLaunch;
    page.progress_shown = shown;
    if (shown) {
      const std::string kernel(page.kernel.data(), strnlen(page.kernel.data(), page.kernel.size()));
      slow = Progress{kernel, page.blocks_done, page.blocks};
    }
  }
  return slow;
}

void Collector::interrupt() {
  for (auto& [path, process] : running_) process.page->is_interrupted = true;
}

std::vector<Finding> Collector::findings_so_far() const {
  std::vector<Finding> findings = findings_;
  for (const auto& [path, process] : running_) {
    for (const auto& [id, finding] : process.findings) findings.push_back(finding);
  }
  return findings;
}

News Collector::finish(Report& report) {
  News news = poll();
  // The system may let go of a lock a little after it has reported the end of the process.
  for (const auto deadline = Clock::now() + kLastWait; !running_.empty() && Clock::now() < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    read_processes(news);
  }
  for (auto& [path, process] : running_) {
    news.gaps.push_back(outlived_command(process.name));
    retire(process, news);
    unlink(path.c_str());
  }
  running_.clear();
  // A file that is still here is one that its process failed to set up, or that could not be opened.
  std::error_code error;
  if (!fs::is_empty(folder_, error)) news.gaps.push_back(lost_records(""));
  report.findings = std::move(findings_);
  report.totals = totals_;
  report.unexplored = unexplored_;
  report.over_budget = over_budget_;
  if (totals_.used_lockstep) report.settings.model = Model::kLockstep;
  return news;
}

void Collector::open_new_files() {
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(folder_, error)) {
    if (!path.filename().string().starts_with(wire::kFilePrefix) || running_.contains(path)) continue;
    Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    wire::MappedPage page = wire::map_page(file.get());
    if (!page) continue;
    lseek(file.get(), sizeof(wire::StatusPage), SEEK_SET);
    running_.emplace(path, Process{std::move(file), std::move(page)});
  }
}

void Collector::read_records(Process& process, News& news) {
  process.unread += read_rest(process.file.get());
  std::string_view rest = process.unread;
  while (std::optional<wire::Record> record = wire::take_record(rest)) {
    if (auto* start = std::get_if<wire::ProcessRecord>(&*record)) {
      process.name = name_of_process(std::move(start->arguments));
    } else if (auto* finding = std::get_if<wire::FindingRecord>(&*record)) {
      accept(process, std::move(*finding), news);
    } else if (auto* retraction = std::get_if<wire::RetractionRecord>(&*record)) {
      process.findings.erase(retraction->id);
    } else if (auto* launch = std::get_if<wire::UnexploredRecord>(&*record)) {
      unexplored_.insert(std::move(launch->message));
    } else if (auto* large = std::get_if<wire::OverBudgetRecord>(&*record)) {
      over_budget_.insert(std::move(large->kernel));
    } else {
      accept(process, std::get<Gap>(std::move(*record)), news);
    }
  }
  process.unread = std::string(rest);
}

void Collector::accept(Process& process, wire::FindingRecord record, News& news) const {
  Finding& finding = record.finding;
  finding.process = process.name;
  finding.is_promoted = settings_.strict && finding.severity == Severity::kNote && !finding.is_advisory;
  if (finding.is_promoted) finding.severity = Severity::kError;
  for (SourceLocation& site : finding.sites) drop_generated_frames(site);
  if (finding.kind == Kind::kDeadlock && !finding.rerun && !process.findings.contains(record.id)) {
    news.deadlocks.push_back(finding);
    // A launch's reruns come before it.
    for (const auto& [id, earlier] : process.findings) {
      if (!earlier.rerun || identity_of(earlier) != identity_of(finding)) continue;
      news.deadlocks.back().rerun = earlier.rerun;
      news.deadlocks.back().rerun->is_needed = false;
    }
  }
  news.has_findings = true;
  process.findings.insert_or_assign(record.id, std::move(finding));
}

void Collector::accept(const Process& process, Gap gap, News& news) const {
  if (gap.site) drop_generated_frames(*gap.site);
  if (!alias_.path.empty()) gap.message = replace_all(gap.message, alias_.path, alias_.name);
  gap.process = process.name;
  news.gaps.push_back(std::move(gap));
}

void Collector::retire(Process& process, News& news) {
  const wire::StatusPage& page = *process.page;
  for (auto& [id, finding] : process.findings) {
    if (id < page.counts.size()) finding.count = page.counts[id];
    findings_.push_back(std::move(finding));
  }
  totals_.launches += page.launches;
  totals_.unfinished_launches += page.unfinished_launches;
  totals_.unchecked_launches += page.unchecked_launches;
  totals_.used_filters |= page.used_filters;
  totals_.warp_instructions += page.warp_instructions;
  totals_.timing_dependent = totals_.timing_dependent || page.timing_dependent;
  totals_.used_lockstep = totals_.used_lockstep || page.used_lockstep;
  totals_.exploration += page.exploration;
  totals_.screening += page.screening;

  if (page.lost_records || !process.unread.empty()) news.gaps.push_back(lost_records(process.name));
  if (page.unfinished_launches > 0) {
    const std::string launches = counted(page.unfinished_launches, "launch", "launches");
    news.gaps.push_back({.cause = Gap::Cause::kProgramFailed,
                         .message = fmt::format("the process ended with {} unfinished", launches),
                         .process = process.name});
  }
}

std::string Collector::name_of_process(std::vector<std::string> arguments) const {
  if (arguments.empty() || alias_.path.empty() || arguments.front() != alias_.path) {
    return command_line(arguments);
  }
  arguments.erase(arguments.begin());
  return alias_.with_arguments(arguments);
}

std::string Alias::with_arguments(const std::vector<std::string>& arguments) const {
  return arguments.empty() || hides_arguments ? name : fmt::format("{} -- {}", name, command_line(arguments));
}

}  // namespace warpsan::report
