// The `warpsan` command's end of the channel: gathers what every checked process reports.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "report/files.h"
#include "report/report.h"
#include "report/wire.h"

namespace warpsan::report {

// A program that is to be named by something other than its path, such as one in the compile cache.
struct Alias {
  std::string path;
  std::string name;
  bool hides_arguments = false;

  std::string with_arguments(const std::vector<std::string>& arguments) const;
};

// What cannot wait for the end of the run. Each item is delivered once.
struct News {
  std::vector<Finding> deadlocks;
  std::vector<Gap> gaps;
  bool has_findings = false;  // of any kind
};

class Collector {
 public:
  using Clock = std::chrono::steady_clock;

  // `folder` is empty and private, and outlives the collector.
  Collector(std::filesystem::path folder, Settings settings, Alias alias = {});

  // The variables by which a process finds this collector.
  std::map<std::string, std::string> environment() const;

  News poll();
  // Asks each running launch to say where its warps are, and to end.
  void interrupt();
  std::vector<Finding> findings_so_far() const;

  // A launch that earlier calls have seen running for over a second. Its process erases the terminal's
  // current line when the launch ends.
  std::optional<Progress> slow_launch(Clock::time_point now);

  // Adds the findings and totals to the report, and returns the last news. Call it once all processes are
  // gone.
  News finish(Report& report);

 private:
  struct Process {
    Descriptor file;
    wire::MappedPage page;
    std::string unread;
    std::string name;
    std::map<u32, Finding> findings;
    std::pair<u64, u64> launch;  // the totals during the launch last seen
    Clock::time_point launch_seen;
  };

  void open_new_files();
  void read_processes(News& news);
  void read_records(Process& process, News& news);
  void accept(Process& process, wire::FindingRecord record, News& news) const;
  void accept(const Process& process, Gap gap, News& news) const;
  void retire(Process& process, News& news);
  std::string name_of_process(std::vector<std::string> arguments) const;

  std::filesystem::path folder_;
  Settings settings_;
  Alias alias_;
  std::map<std::filesystem::path, Process> running_;
  std::vector<Finding> findings_;  // of processes that have ended, as are the totals
  Totals totals_;
  std::set<std::string> unexplored_;
  std::set<std::string> over_budget_;
};

}  // namespace warpsan::report
