#include "cli/disassembler.h"

#include <fmt/format.h>

#include "cli/child.h"
#include "cli/installation.h"
#include "module/ptxas_input.h"
#include "report/files.h"

namespace warpsan::cli {
namespace {

// Returns what it prints.
Result<std::string> run_tool(const std::filesystem::path& tool, std::vector<std::string> arguments,
                             const std::filesystem::path& folder) {
  arguments.insert(arguments.begin(), tool);
  const Result<Child> child = Child::start({tool, arguments, {{"TMPDIR", folder}}, folder / "output"});
  if (!child) return tl::unexpected(child.error());
  const bool has_failed = child->wait().exit_code != 0;
  if (interruption() != 0) return invalid(fmt::format("{} was interrupted", tool.filename().string()));
  std::string output = report::read_file(folder / "output").value_or("");
  if (!has_failed) return output;
  output.erase(output.find_last_not_of('\n') + 1);
  return invalid(fmt::format("`{}` failed:\n{}", tool.string(), output));
}

}  // namespace

Result<Disassembler> Disassembler::find(const std::string& nvcc, u32 architecture) {
  Disassembler tools;
  tools.architecture_ = architecture;
  const Result<std::filesystem::path> compiler = find_nvcc(nvcc);
  if (!compiler && !nvcc.empty()) return tl::unexpected(compiler.error());
  if (compiler) tools.toolkit_ = std::filesystem::canonical(*compiler).parent_path();
  return tools.find_tool("nvdisasm").map([&](const std::filesystem::path& found) {
    tools.nvdisasm_ = found;
    return tools;
  });
}

Result<std::filesystem::path> Disassembler::find_tool(const std::string& name) const {
  const std::filesystem::path fetched = user_cache() / name / "nvidia/cu13/bin" / name;
  for (const std::filesystem::path& path : {toolkit_ / name, std::filesystem::path(name), fetched}) {
    if (std::optional<std::filesystem::path> found = find_program(path)) return *found;
  }
  return invalid(
      fmt::format("`--sass` needs NVIDIA's {}, which is neither beside nvcc nor on the PATH; "
                  "fetch it with `warpsan setup`",
                  name));
}

Result<void> Disassembler::assemble(const listing::Unit& unit, const std::set<std::string>& kernels,
                                    const std::filesystem::path& cubin) const {
  const Result<std::filesystem::path> ptxas = find_tool("ptxas");
  if (!ptxas) return tl::unexpected(ptxas.error());
  const std::filesystem::path input = cubin.parent_path() / "unit.ptx";
  const std::string text = module::in_ascii(unit.ptx.text);
  if (Result<void> written = report::replace_file(input, text); !written) return written;

  std::vector<std::string> arguments{input, "-arch=" + module::target_for(text, architecture_), "-o", cubin};
  const bool is_for_debugging = text.find(", debug") != std::string_view::npos;
  arguments.emplace_back(is_for_debugging ? "-g" : "-lineinfo");
  if (unit.is_relocatable) arguments.emplace_back("-c");
  for (const std::string& kernel : kernels) arguments.push_back("--entry=" + kernel);
  return run_tool(*ptxas, arguments, cubin.parent_path()).map([](const std::string&) {});
}

Result<listing::MachineCode> Disassembler::disassemble(const listing::Unit& unit,
                                                       const std::set<std::string>& kernels) const {
  const auto folder = report::TemporaryFolder::create(std::filesystem::temp_directory_path());
  if (!folder) return tl::unexpected(folder.error());
  const Result<std::string> own =
      unit.fatbin.empty() ? std::string() : module::extract_cubin(unit.fatbin, architecture_);
  if (!own) return tl::unexpected(own.error());
  const std::filesystem::path cubin = folder->path() / "unit.cubin";
  return (own->empty() ? assemble(unit, kernels, cubin) : report::replace_file(cubin, *own))
      .and_then([&] {
        return run_tool(nvdisasm_, {"--print-code", "--print-line-info-inline", cubin}, folder->path());
      })
      .map([&](const std::string& disassembly) {
        listing::MachineCode code = listing::read_machine_code(disassembly);
        code.origin = own->empty() ? "ptxas" : "the file's own cubin";
        return code;
      });
}

}  // namespace warpsan::cli
