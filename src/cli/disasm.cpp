#include "cli/disasm.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "cli/child.h"
#include "cli/compiler.h"
#include "cli/disasm_options.h"
#include "cli/disassembler.h"
#include "cli/output.h"
#include "listing/catalogue.h"
#include "listing/dot.h"
#include "listing/text.h"
#include "report/files.h"
#include "source/names.h"

namespace warpsan::cli {
namespace {

// Signals are held only while tools run. At other times an interrupt, or a pager that quits, ends the
// listing.
template <typename Task>
auto with_signals_held(const Task& task) {
  sigset_t before;
  sigprocmask(SIG_BLOCK, nullptr, &before);
  hold_signals();
  auto result = task();
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return result;
}

Result<void> write_listing(std::string_view text) {
  if (report::write_all(STDOUT_FILENO, text)) return {};
  return invalid(fmt::format("cannot write the listing: {}", std::strerror(errno)));
}

class Disasm {
 public:
  explicit Disasm(const DisasmOptions& options) : options_(options) {}

  int run() {
    const Result<void> listed =
        find_tools().and_then([&] { return read_files(); }).and_then([&] { return list_kernels(); });
    if (!listed) gaps_.push_back(listed.error());
    for (Error& gap : gaps_) {
      std::vector<std::string> lines = report::split_lines(gap.message);
      std::ranges::transform(lines, lines.begin(), report::printable);
      complain({gap.kind, fmt::to_string(fmt::join(lines, "\n"))});
    }
    return gaps_.empty() ? 0 : kCouldNotCheck;
  }

 private:
  // `-arch` may ask for newer code than the device's.
  u32 architecture() const {
    const u32 compiled = std::stoi(options_.build.architecture);
    const bool is_specific = options_.build.architecture != std::to_string(compiled);
    return is_specific ? compiled : std::max(compiled, options_.settings.architecture);
  }

  Result<void> find_tools() {
    if (!options_.adds_machine_code) return {};
    return Disassembler::find(options_.build.nvcc, architecture()).map([&](const Disassembler& found) {
      disassembler_ = found;
    });
  }

  Result<std::filesystem::path> compiled(const std::string& file) const {
    if (!is_source(file)) return file;
    BuildOptions build = options_.build;
    build.inputs = {file};
    const auto show = [](std::string_view text) { std::ignore = report::write_all(STDERR_FILENO, text); };
    return with_signals_held([&] { return build_object(build, options_.settings.model, show); });
  }

  Result<void> read_files() {
    for (const std::string& file : options_.files) {
      Result<void> added = compiled(file).and_then([&](const std::filesystem::path& path) {
        return listing::add_file(files_, path, file, architecture());
      });
      if (!added) return added;
    }
    return {};
  }

  Result<void> list_kernels() {
    const listing::Catalogue catalogue(files_);
    gaps_ = catalogue.gaps();
    if (catalogue.is_empty()) {
      if (!gaps_.empty()) return {};
      return invalid(fmt::format("there is no kernel in `{}`", fmt::join(options_.files, "`, `")));
    }
    const Result<std::vector<listing::Kernel>> kernels = catalogue.choose(options_.kernels);
    if (!kernels) return tl::unexpected(kernels.error());
    // Code that cannot be read is no loss if the kernels that were asked for are elsewhere.
    if (!options_.kernels.empty()) gaps_.clear();
    for (const listing::Kernel& kernel : *kernels) {
      const listing::Unit& unit = kernel.module->unit_of(*kernel.function);
      if (!options_.kernels.empty() && !unit.is_relocatable) wanted_[&unit].insert(kernel.function->name);
    }
    for (const listing::Kernel& kernel : *kernels) {
      if (Result<void> listed = list_kernel(kernel); !listed) return listed;
    }
    return options_.draws ? write_listing(graph_.text()) : Result<void>();
  }

  Result<void> list_kernel(const listing::Kernel& kernel) {
    const std::string name = source::function_name(kernel.function->name);
    const Result<lower::Program> program = kernel.module->lower(*kernel.function);
    if (!program) {
      gaps_.push_back(
          {program.error().kind, fmt::format("cannot list `{}`: {}", name, program.error().message)});
      return {};
    }
    const listing::Listing marked = listing::list(*program);
    if (const u32 count = marked.count(listing::Mark::Kind::kUnsupported); count != 0) {
      gaps_.push_back(
          {Error::Kind::kUnsupported,
           fmt::format("`{}` has {}, and code that only comes after one has no marks", name,
                       report::counted(count, "unsupported instruction", "unsupported instructions"))});
    }
    if (options_.draws) {
      graph_.add(marked, sources_);
      return {};
    }
    const std::string& origin = kernel.module->unit_of(*kernel.function).ptx.origin;
    return write_listing(as_text(marked, origin, sources_, paint_)).and_then([&] {
      return disassembler_ ? list_machine_code(*kernel.module, marked) : Result<void>();
    });
  }

  Result<void> list_machine_code(const listing::Module& module, const listing::Listing& marked) {
    for (const listing::Function& function : marked.functions) {
      const listing::Unit& unit = module.unit_of(*function.syntax);
      if (!machine_code_.contains(&unit)) {
        Result<listing::MachineCode> code =
            with_signals_held([&] { return disassembler_->disassemble(unit, wanted_[&unit]); });
        if (!code) return tl::unexpected(code.error());
        machine_code_[&unit] = std::move(*code);
      }
      const listing::MachineCode& code = machine_code_[&unit];
      // Linking may have put the number of its unit after a dot.
      const std::string symbol = function.syntax->name.substr(0, function.syntax->name.find('.'));
      if (code.functions.contains(symbol)) {
        if (Result<void> written = write_listing(as_text(code, symbol, sources_, paint_)); !written)
          return written;
      } else if (function.syntax->is_kernel) {
        gaps_.push_back({.message = fmt::format("nvdisasm shows no machine code for `{}`",
                                                source::function_name(symbol))});
      }
    }
    return {};
  }

  const DisasmOptions& options_;
  const report::Palette paint_{takes_colour(STDOUT_FILENO)};
  listing::DeviceFiles files_;
  listing::Sources sources_{std::filesystem::current_path()};
  listing::DotGraph graph_;
  std::optional<Disassembler> disassembler_;
  std::map<const listing::Unit*, std::set<std::string>> wanted_;  // the kernels to assemble, if not all
  std::map<const listing::Unit*, listing::MachineCode> machine_code_;
  std::vector<Error> gaps_;
};

}  // namespace

int disasm_command(std::span<const std::string> arguments) {
  const Result<DisasmOptions> options = parse_disasm_options(arguments);
  if (!options) return complain(options.error());
  if (!options->help) return Disasm(*options).run();
  fmt::print("{}", *options->help);
  return 0;
}

}  // namespace warpsan::cli
