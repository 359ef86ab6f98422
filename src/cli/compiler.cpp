#include "cli/compiler.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/build_cache.h"
#include "cli/child.h"
#include "cli/installation.h"
#include "report/files.h"

namespace warpsan::cli {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

// Only PTX is needed. `-arch=compute_90a` would compile for compute_90 as well.
std::string target_flag(const BuildOptions& options) {
  return fmt::format("-gencode=arch=compute_{0},code=compute_{0}", options.architecture);
}

// The host's line tables and frames name the line of each CUDA call.
Words compile_flags(const BuildOptions& options, Model model) {
  const auto has = [&](std::string_view prefix) {
    return std::ranges::any_of(options.compile_flags,
                               [&](const std::string& flag) { return flag.starts_with(prefix); });
  };
  Words flags{target_flag(options), "-Xcompiler=-g1,-fno-optimize-sibling-calls"};
  if (!has("-std") && !has("--std")) flags.emplace_back("-std=c++17");
  if (!has("-G") && !has("--device-debug")) flags.emplace_back("-lineinfo");
  if (options.is_separable) flags.emplace_back("-rdc=true");
  append(flags, options.compile_flags);
  append(flags, {"-I", installation_root() / "include"});
  if (model == Model::kLockstep) append(flags, {"-include", "warpsan/lockstep.h"});
  return flags;
}

std::string identity_of(const std::optional<fs::path>& program) {
  if (!program) return "";
  const fs::path real = fs::canonical(*program);
  return fmt::format("{} {} {}", real.string(), fs::file_size(real),
                     fs::last_write_time(real).time_since_epoch().count());
}

Words recipe_for(const fs::path& nvcc, const Words& flags, const BuildOptions& options) {
  Words recipe{WARPSAN_VERSION, identity_of(nvcc), identity_of(find_program("gcc")), fs::current_path()};
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                           "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    recipe.push_back(environment_variable(name));
  }
  for (const Words* part : {&flags, &options.link_flags, &options.inputs}) append(recipe, *part);
  return recipe;
}

class Build {
 public:
  Build(fs::path nvcc, fs::path folder, const std::function<void(std::string_view)>& show)
      : nvcc_(std::move(nvcc)), folder_(std::move(folder)), show_(show) {}

  fs::path program() const { return folder_ / "program"; }
  fs::path last_object() const { return objects_.back(); }
  const std::set<std::string>& inputs() const { return inputs_; }

  Result<void> add(const fs::path& input, Words flags) {
    const fs::path stem = folder_ / std::to_string(objects_.size());
    const fs::path alias = stem.string() + input.extension().string();
    inputs_.insert(input);
    if (is_compiled(input)) {
      fs::create_symlink(fs::absolute(input), alias);
      objects_.push_back(alias);
      return {};
    }
    // nvcc hands file names to a shell, so one that a shell would change is included from a plain one.
    fs::path source = input;
    const std::string name = fs::absolute(input);
    if (name.find_first_of("\"\n") != std::string::npos) {
      return invalid(
          fmt::format("nvcc cannot compile `{}`, whose path has a double quote or a line break", name));
    }
    if (name.find_first_of("$`\\,") != std::string::npos) {
      Result<void> written = report::replace_file(alias, fmt::format("#include \"{}\"\n", name));
      if (!written) return written;
      source = alias;
    }
    objects_.push_back(stem.string() + ".o");
    append(flags, {"-MD", "-MF", folder_ / "dependencies", "-c", source, "-o", objects_.back()});
    return run(flags, fmt::format("compile `{}`", input.string()));
  }

  Result<void> link(const BuildOptions& options) {
    // NVIDIA's shared runtime need not be where the loader looks.
    Words flags{target_flag(options), options.is_for_gpu ? "-cudart=static" : "-cudart=shared", "-o",
                program()};
    if (!options.is_separable) append(flags, {"-cudadevrt=none", "--no-device-link"});
    // nvcc hands this to a shell as it is.
    append(flags, {"-Xlinker", fmt::format("\"--dependency-file={}\"", (folder_ / "dependencies").string())});
    append(flags, objects_);
    append(flags, options.link_flags);
    // A machine with no GPU has no driver for `-lcuda` to find.
    if (!options.is_for_gpu) append(flags, {"-L", installation_root() / "lib/warpsan"});
    return run(flags, "link the program");
  }

 private:
  Result<void> run(Words arguments, std::string_view task) {
    arguments.insert(arguments.begin(), nvcc_);
    // What is preloaded is meant for the program, and nvcc crashes under AddressSanitizer's runtime.
    const Result<Child> child =
        Child::start({nvcc_, arguments, {{"TMPDIR", folder_}, {"LD_PRELOAD", ""}}, folder_ / "output"});
    if (!child) return tl::unexpected(child.error());
    if (child->wait().exit_code != 0 || interruption() != 0) {
      show_(report::read_file(folder_ / "output").value_or(""));
      return invalid(fmt::format(
          "nvcc {} {}", interruption() != 0 ? "was interrupted before it could" : "could not", task));
    }
    for (const std::string& path :
         read_dependencies(report::read_file(folder_ / "dependencies").value_or(""))) {
      if (!path.starts_with(folder_.string())) inputs_.insert(path);
    }
    return {};
  }

  fs::path nvcc_;
  fs::path folder_;
  const std::function<void(std::string_view)>& show_;
  Words objects_;
  std::set<std::string> inputs_;
};

Result<void> check_inputs(const Words& inputs) {
  for (const std::string& input : inputs) {
    if (access(input.c_str(), R_OK) != 0) return report::file_error("read", input);
    if (!fs::is_regular_file(input)) return invalid(fmt::format("`{}` is not a file", input));
  }
  return {};
}

enum class Product : u8 { kProgram, kObject };

Result<fs::path> find_or_build(Product product, const BuildOptions& options, Model model,
                               const std::function<void(std::string_view)>& show) {
  Result<fs::path> nvcc = check_inputs(options.inputs).and_then([&] { return find_nvcc(options.nvcc); });
  if (!nvcc) return nvcc;
  const Words flags = compile_flags(options, model);
  const fs::path cache = cache_folder();
  Words recipe = recipe_for(*nvcc, flags, options);
  if (product == Product::kObject) recipe.emplace_back("-c");
  if (options.is_for_gpu) recipe.emplace_back("--gpu");
  const CacheEntry entry(cache, recipe);
  if (std::optional<fs::path> program = entry.find()) return *program;

  if (const Result<void> made = create_private_folder(cache); !made) return tl::unexpected(made.error());
  trim_cache(cache);
  const Result<report::TemporaryFolder> folder = report::TemporaryFolder::create(cache);
  if (!folder) return tl::unexpected(folder.error());
  const fs::file_time_type started = fs::last_write_time(folder->path());
  Build build(*nvcc, folder->path(), show);
  for (const std::string& input : options.inputs) {
    if (const Result<void> added = build.add(input, flags); !added) return tl::unexpected(added.error());
  }
  if (product == Product::kObject) return entry.store(build.last_object(), build.inputs(), started);
  return build.link(options).and_then([&] { return entry.store(build.program(), build.inputs(), started); });
}

}  // namespace

Result<fs::path> build_program(const BuildOptions& options, Model model,
                               const std::function<void(std::string_view)>& show) {
  return find_or_build(Product::kProgram, options, model, show);
}

Result<fs::path> build_object(const BuildOptions& options, Model model,
                              const std::function<void(std::string_view)>& show) {
  return find_or_build(Product::kObject, options, model, show);
}

}  // namespace warpsan::cli
