#include "module/register_counter.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "module/ptxas_input.h"
#include "report/files.h"
#include "report/wire.h"

namespace warpsan::module {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

fs::path path_in_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// This runs inside the checked program, which may reap its children itself. So a tool has succeeded if it has
// left its file. It gets none of the program's environment, in which warpsan is preloaded.
Result<void> run_tool(const fs::path& tool, Arguments arguments, const fs::path& product) {
  arguments.insert(arguments.begin(), {tool, "-o", product});
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  std::array<char*, 1> environment{};
  const fs::path log = product.string() + ".log";

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  errno = posix_spawn(&child, tool.c_str(), &actions, nullptr, pointers.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (errno != 0) return report::file_error("run", tool);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;

  std::error_code ignored;
  if (fs::exists(product, ignored)) return {};
  const std::string said = report::read_file(log).value_or("");
  return invalid(fmt::format("{} failed: {}", tool.filename().string(), said.substr(0, said.find('\n'))));
}

// Makes machine code for one kernel, with the options that the driver would be given.
class Assembly {
 public:
  Assembly(const DeviceCode& code, const std::string& kernel, fs::path toolkit)
      : code_(code), kernel_(kernel), toolkit_(std::move(toolkit)) {}

  // Stands for all that the result depends on.
  std::string key() const {
    std::error_code ignored;
    const fs::path ptxas = toolkit_ / "ptxas";
    std::string recipe = fmt::format("{} {} {} {} {}", ptxas.string(), fs::file_size(ptxas, ignored),
                                     fs::last_write_time(ptxas, ignored).time_since_epoch().count(),
                                     code_.architecture, kernel_);
    for (const PtxUnit& unit : code_.units)
      recipe += fmt::format(" {} {}", XXH3_64bits(unit.text.data(), unit.text.size()), unit.options);
    const XXH128_hash_t hash = XXH3_128bits(recipe.data(), recipe.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

  Result<RegisterTable> run() const {
    std::error_code ignored;
    const auto folder = report::TemporaryFolder::create(fs::temp_directory_path(ignored));
    if (!folder) return tl::unexpected(folder.error());
    const fs::path cubin = folder->path() / "kernel.cubin";
    const bool is_relocatable =
        code_.units.size() > 1 || code_.units[0].options.find("--compile-only") != std::string::npos;
    return (is_relocatable ? link(cubin) : assemble(code_.units[0], "--entry=" + kernel_, cubin)).map([&] {
      return read_registers(report::read_file(cubin).value_or(""));
    });
  }

 private:
  std::string target() const { return "-arch=" + target_for(code_.units[0].text, code_.architecture); }

  Result<void> assemble(const PtxUnit& unit, const std::string& mode, const fs::path& cubin) const {
    const fs::path input = fs::path(cubin).replace_extension(".ptx");
    Arguments arguments{input, "-arch=" + target_for(unit.text, code_.architecture), mode};
    std::istringstream options(unit.options);
    std::remove_copy(std::istream_iterator<std::string>(options), {}, std::back_inserter(arguments), mode);
    return report::replace_file(input, in_ascii(unit.text)).and_then([&] {
      return run_tool(toolkit_ / "ptxas", arguments, cubin);
    });
  }

  // A kernel needs as many as any function that it calls, which only the linker knows. The units that name
  // the kernel are tried by themselves first.
  Result<void> link(const fs::path& cubin) const {
    Arguments arguments{target(), "--kernels-used=" + kernel_};
    Result<void> linked;
    for (const bool names_kernel : {true, false}) {
      for (const PtxUnit& unit : code_.units) {
        if ((unit.text.find(kernel_) != std::string::npos) != names_kernel) continue;
        const fs::path object = cubin.parent_path() / fmt::format("{}.cubin", arguments.size());
        if (Result<void> made = assemble(unit, "--compile-only", object); !made) return made;
        arguments.push_back(object);
      }
      linked = run_tool(toolkit_ / "nvlink", arguments, cubin);
      if (linked) break;
    }
    return linked;
  }

  const DeviceCode& code_;
  const std::string& kernel_;
  fs::path toolkit_;
};

// Empty if there can be none that is the user's own.
fs::path prepare_cache() {
  const fs::path folder = path_in_variable(report::wire::kRegisterCacheVariable);
  std::error_code ignored;
  fs::create_directories(folder.parent_path().parent_path(), ignored);
  for (const fs::path& each : {folder.parent_path(), folder}) mkdir(each.c_str(), 0700);
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() ? folder : "";
}

std::optional<machine::RegisterUse> read_cached(const fs::path& file) {
  machine::RegisterUse use;
  std::istringstream fields(report::read_file(file).value_or(""));
  const bool is_valid = fields >> use.count >> use.is_adjustable && use.count - 1 < machine::kMostRegisters;
  return is_valid ? std::optional(use) : std::nullopt;
}

}  // namespace

Result<machine::RegisterUse> RegisterCounter::count(const std::string& kernel) {
  if (!in_cubin_) in_cubin_ = has_cubin() ? read_registers(code_.cubin().value_or("")) : RegisterTable();
  if (const auto found = in_cubin_->find(kernel); found != in_cubin_->end()) return found->second;

  const fs::path toolkit = path_in_variable(report::wire::kToolkitVariable);
  if (toolkit.empty())
    return unsupported("the program has no machine code for this device, and there is no ptxas");
  const Assembly assembly(code_, kernel, toolkit);
  const fs::path cache = prepare_cache();
  const fs::path file = cache / assembly.key();
  if (const auto cached = cache.empty() ? std::nullopt : read_cached(file)) return *cached;

  const Result<RegisterTable> table = assembly.run();
  if (!table) return tl::unexpected(table.error());
  const auto found = table->find(kernel);
  if (found == table->end()) return unsupported("the cubin that ptxas made does not say");
  const machine::RegisterUse use = found->second;
  if (!cache.empty())
    std::ignore = report::replace_file(file, fmt::format("{} {:d}\n", use.count, use.is_adjustable));
  return use;
}

}  // namespace warpsan::module
