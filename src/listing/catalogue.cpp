#include "listing/catalogue.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "ptx/line_ends.h"
#include "ptx/linker.h"
#include "ptx/parser.h"
#include "report/typography.h"
#include "source/names.h"

namespace warpsan::listing {
namespace {

// Nothing runs, so it is enough that the variables lie apart, and where global memory might.
lower::VariableAddresses stand_in_addresses(const ptx::Module& module) {
  constexpr u64 kStep = u64{1} << 20;
  lower::VariableAddresses addresses;
  u64 next = u64{1} << 40;
  for (const ptx::Variable& variable : module.variables) {
    if (variable.space != ptx::Space::kGlobal && variable.space != ptx::Space::kConst) continue;
    addresses[variable.name] = next;
    next += align_up(variable.size + 1, kStep);
  }
  return addresses;
}

bool is_named(const Kernel& kernel, const std::string& name) {
  const std::string& symbol = kernel.function->name;
  return symbol == name || ("::" + source::function_name(symbol)).ends_with("::" + name);
}

bool is_partly_named(const Kernel& kernel, const std::string& name) {
  return signature_of(kernel.function->name).find(name) != std::string::npos;
}

std::string list_of(const std::vector<Kernel>& kernels) {
  std::map<std::string, u32> counts;
  for (const Kernel& kernel : kernels) ++counts[source::function_name(kernel.function->name)];
  std::string list;
  for (const auto& [name, count] : counts)
    list += count == 1 ? fmt::format("\n  {}", name) : fmt::format("\n  {} ({} of that name)", name, count);
  return list;
}

}  // namespace

Result<void> Module::read(std::vector<const Unit*> units) {
  const bool needs_all_kernels =
      std::ranges::any_of(units, [](const Unit* unit) { return ptx::has_indirect_calls(unit->ptx.text); });
  std::vector<ptx::Unit> parsed;
  u32 lines = 0;
  for (const Unit* unit : units) {
    units_.push_back(unit);
    lines_before_.push_back(lines);
    Result<ptx::Module> one =
        ptx::parse(unit->ptx.text, needs_all_kernels ? ptx::Kernels::kAtOnce : ptx::Kernels::kWhenNeeded);
    if (!one) {
      one.error().line += lines;
      return tl::unexpected(with_place(one.error()));
    }
    parsed.push_back({std::move(*one), lines});
    lines += ptx::count_lines(unit->ptx.text);
  }
  Result<ptx::Module> linked = ptx::link(std::move(parsed));
  if (!linked) return tl::unexpected(with_place(linked.error()));
  syntax = std::move(*linked);
  addresses_ = stand_in_addresses(syntax);
  return {};
}

Result<lower::Program> Module::lower(ptx::Function& kernel) {
  return ptx::read_body(syntax, kernel)
      .and_then([&] { return lower::lower(syntax, kernel, addresses_, VectorTarget::kPortable); })
      .map_error([&](Error error) {
        if (error.line == 0) error.line = kernel.line;
        return with_place(std::move(error));
      });
}

size_t Module::unit_at(u32 line) const {
  return std::max<size_t>(std::ranges::lower_bound(lines_before_, line) - lines_before_.begin(), 1) - 1;
}

Error Module::with_place(Error error) const {
  const size_t unit = unit_at(error.line);
  const u32 line = error.line - lines_before_[unit];
  error.message +=
      fmt::format(", {} {}", line == 0 ? "in" : fmt::format("on line {} of", line), units_[unit]->ptx.origin);
  return error;
}

std::string signature_of(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::optional<std::string> signature = source::demangle(symbol);
  if (!signature) return source::function_name(symbol);
  constexpr std::string_view kResult = "void ";  // only templates have it
  return signature->substr(signature->starts_with(kResult) ? kResult.size() : 0);
}

Catalogue::Catalogue(const DeviceFiles& files) {
  std::vector<const Unit*> relocatable;
  for (const Unit& unit : files.units) {
    if (unit.is_relocatable) {
      relocatable.push_back(&unit);
    } else {
      add_module({&unit});
    }
  }
  if (!relocatable.empty()) add_module(std::move(relocatable));
  for (const DeviceFiles::Unreadable& code : files.unreadable) add_gap(code);
}

void Catalogue::add_module(std::vector<const Unit*> units) {
  Module& module = modules_.emplace_back();
  if (const Result<void> read = module.read(std::move(units)); !read) return gaps_.push_back(read.error());
  for (ptx::Function& function : module.syntax.functions) {
    if (function.is_kernel && function.has_body) kernels_.push_back({&module, &function});
  }
}

// What nvcc links from relocatable units has machine code alone, but then their own PTX has its kernels.
void Catalogue::add_gap(const DeviceFiles::Unreadable& code) {
  std::set<std::string> missing(code.kernels.begin(), code.kernels.end());
  for (const Kernel& kernel : kernels_) missing.erase(kernel.function->name);
  if (code.kernels.empty()) return gaps_.push_back({Error::Kind::kUnsupported, code.why});
  if (missing.empty()) return;
  const std::string others =
      missing.size() == 1 ? "" : " and " + report::counted(missing.size() - 1, "more kernel", "more kernels");
  gaps_.push_back(
      {Error::Kind::kUnsupported,
       fmt::format("cannot list `{}`{}: {}", source::function_name(*missing.begin()), others, code.why)});
}

Result<std::vector<Kernel>> Catalogue::choose(std::span<const std::string> names) const {
  if (names.empty()) return kernels_;
  std::set<const ptx::Function*> wanted;
  for (const std::string& name : names) {
    const auto want = [&](const auto& matches) {
      bool found = false;
      for (const Kernel& kernel : kernels_) {
        if (!matches(kernel, name)) continue;
        wanted.insert(kernel.function);
        found = true;
      }
      return found;
    };
    if (!want(is_named) && !want(is_partly_named))
      return invalid(fmt::format("there is no kernel `{}`; these are there:{}", name, list_of(kernels_)));
  }
  std::vector<Kernel> chosen = kernels_;
  std::erase_if(chosen, [&](const Kernel& kernel) { return !wanted.contains(kernel.function); });
  return chosen;
}

}  // namespace warpsan::listing
