// What checked processes and the `warpsan` command agree on.
//
// The command makes a private folder and names it in the environment, so a process finds it however many
// shells and closed descriptors lie between. Each process keeps one file there: a StatusPage, which it maps,
// and then appended records. Both are in the kernel's hands once written, so a crash loses neither. The
// process holds a lock on the file through its mapping, which is how the command sees that it has ended.
#pragma once

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "report/diagnostic.h"
#include "support/settings.h"

namespace warpsan::report::wire {

struct Variables {
  const char* folder;
  const char* settings;
};

// The two are apart so that the simulator can be the GPU of a screened program, as it is in the tests.
inline constexpr Variables kSimulatorVariables{"WARPSAN_CHANNEL", "WARPSAN_SETTINGS"};
inline constexpr Variables kGpuVariables{"WARPSAN_GPU_CHANNEL", "WARPSAN_GPU_SETTINGS"};
// The folder for instrumented kernels.
inline constexpr const char* kCacheVariable = "WARPSAN_GPU_CACHE";
// The folder that has ptxas and nvlink, and the one for the register counts that they have given.
inline constexpr const char* kToolkitVariable = "WARPSAN_TOOLKIT";
inline constexpr const char* kRegisterCacheVariable = "WARPSAN_REGISTER_CACHE";

// A file takes this prefix once its page is in place.
inline constexpr std::string_view kFilePrefix = "process-";
inline constexpr std::string_view kEraseLine = "\r\033[K";

// Beside the folder, whose parent is private too. The first process to write one keeps it.
inline std::filesystem::path launch_file_path(const std::filesystem::path& folder, LaunchChoice choice) {
  return folder.parent_path() / (choice == LaunchChoice::kFaulty ? "faulty.launch" : "first.launch");
}

struct StatusPage {
  std::atomic<u64> launches;
  std::atomic<u64> unfinished_launches;
  std::atomic<u64> unchecked_launches;
  std::atomic<u64> used_filters;
  std::atomic<u64> warp_instructions;
  Exploration exploration;  // this and the next are read only once the process has ended
  Screening screening;
  std::atomic<u64> blocks_done;
  std::atomic<u64> blocks;
  std::atomic<bool> timing_dependent;
  std::atomic<bool> used_lockstep;
  std::atomic<bool> lost_records;
  std::atomic<bool> is_interrupted;  // set by the command, or by a signal to the process
  // Set by the command while it shows a progress line. The process erases the line when its launch ends,
  // since the command would notice too late to keep it out of the program's next output.
  std::atomic<bool> progress_shown;
  std::array<char, 128> kernel;               // only for display, so a torn read does no harm
  std::array<std::atomic<u64>, 1000> counts;  // by finding id; higher ids send a FindingRecord instead
};

struct UnmapPage {
  void operator()(StatusPage* page) const { munmap(page, sizeof(StatusPage)); }
};
using MappedPage = std::unique_ptr<StatusPage, UnmapPage>;

// Null if the file cannot be mapped.
inline MappedPage map_page(int file) {
  void* page = mmap(nullptr, sizeof(StatusPage), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return MappedPage(page == MAP_FAILED ? nullptr : static_cast<StatusPage*>(page));
}

struct ProcessRecord {
  std::vector<std::string> arguments;
};

struct FindingRecord {
  u32 id = 0;
  Finding finding;
};

struct RetractionRecord {
  u32 id = 0;
};

struct UnexploredRecord {
  std::string message;
};

struct OverBudgetRecord {
  std::string kernel;
};

using Record =
    std::variant<ProcessRecord, FindingRecord, UnexploredRecord, OverBudgetRecord, Gap, RetractionRecord>;

std::string encode(const Record& record);
// Takes the first record off `bytes`. Gives nothing, and takes nothing, if it is cut short or damaged.
std::optional<Record> take_record(std::string_view& bytes);

std::string encode_settings(const Settings& settings);
std::optional<Settings> decode_settings(std::string_view text);

}  // namespace warpsan::report::wire
