#include "module/module.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "ptx/line_ends.h"
#include "ptx/linker.h"
#include "ptx/parser.h"
#include "source/names.h"

namespace warpsan::module {
namespace {

using machine::Object;

bool is_on_device(const ptx::Variable& variable) {
  return !variable.is_extern &&
         (variable.space == ptx::Space::kGlobal || variable.space == ptx::Space::kConst);
}

std::string_view shown_line(std::string_view text, u32 line) {
  text = ptx::line_in(text, line);
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  constexpr size_t kLongest = 200;
  return text.substr(0, kLongest);
}

KernelSignature signature_of(const lower::Program& program, const ptx::Function& function) {
  KernelSignature signature{.parameter_bytes = program.parameter_bytes,
                            .static_shared_bytes = program.static_shared_bytes,
                            .local_bytes = program.local_bytes,
                            .ptx_target = program.module->target,
                            .max_threads = function.max_threads,
                            .required_threads = function.required_threads,
                            .required_cluster = function.required_cluster,
                            .max_cluster_blocks = function.max_cluster_blocks,
                            .needs_cluster = function.needs_cluster};
  for (const auto [offset, size] : program.parameters) signature.parameters.push_back({offset, size});
  return signature;
}

report::Gap ptx_gap(const Error& error, const PtxUnit& unit) {
  report::Gap gap{.cause = report::cause_of(error.kind),
                  .message = fmt::format("{}, in {}", error.message, unit.origin)};
  if (error.line != 0 && !unit.text.empty()) {
    gap.site =
        source::SourceLocation{.ptx = std::string(shown_line(unit.text, error.line)), .ptx_line = error.line};
  }
  return gap;
}

}  // namespace

tl::expected<Module, report::Gap> Module::read(DeviceCode code) {
  std::vector<ptx::Unit> units;
  u32 lines = 0;
  const bool has_indirect_calls =
      std::ranges::any_of(code.units, [](const PtxUnit& unit) { return ptx::has_indirect_calls(unit.text); });
  for (const PtxUnit& unit : code.units) {
    constexpr size_t kLargeText = 256 << 10;
    const bool is_lazy = unit.text.size() > kLargeText && !has_indirect_calls;
    Result<ptx::Module> syntax =
        ptx::parse(unit.text, is_lazy ? ptx::Kernels::kWhenNeeded : ptx::Kernels::kAtOnce);
    if (!syntax) return tl::unexpected(ptx_gap(syntax.error(), unit));
    units.push_back({std::move(*syntax), lines});
    lines += ptx::count_lines(unit.text);
  }
  Module module(std::move(code));
  Result<ptx::Module> linked = ptx::link(std::move(units));
  if (!linked) return tl::unexpected(module.gap_for(linked.error()));
  module.syntax_ = std::move(*linked);
  return module;
}

report::Gap Module::gap_for(const Error& error) const {
  Error within = error;
  auto unit = code_.units.begin();
  for (; unit + 1 != code_.units.end() && within.line > ptx::count_lines(unit->text); ++unit) {
    within.line -= ptx::count_lines(unit->text);
  }
  return ptx_gap(within, *unit);
}

Result<void> Module::initialise(const ptx::Variable& variable, machine::GlobalMemory& memory) const {
  if (variable.size == 0) return {};
  u8* bytes = memory.region_at(addresses_.at(variable.name))->data;
  std::copy_n(variable.initial.begin(), std::min<u64>(variable.initial.size(), variable.size), bytes);
  for (const ptx::Relocation& relocation : variable.relocations) {
    u64 address = relocation.addend;
    if (const auto target = addresses_.find(relocation.symbol); target != addresses_.end()) {
      address += target->second;
    } else if (const ptx::Function* function = syntax_.find_function(relocation.symbol)) {
      address += lower::function_address(function - syntax_.functions.data());
    } else {
      return tl::unexpected(
          Error{Error::Kind::kUnsupported,
                fmt::format("`{}` starts with the address of `{}`, which is not in global memory here",
                            variable.name, relocation.symbol),
                variable.line});
    }
    address >>= 8 * relocation.first_byte;
    std::memcpy(bytes + relocation.offset, &address, relocation.bytes);
  }
  return {};
}

Result<void> Module::place_variables(machine::GlobalMemory& memory) {
  for (const ptx::Variable& variable : syntax_.variables) {
    if (!is_on_device(variable)) continue;
    Object::Kind kind =
        variable.space == ptx::Space::kConst ? Object::Kind::kConstant : Object::Kind::kVariable;
    if (variable.is_managed) kind = Object::Kind::kManaged;
    const Object& object =
        memory.allocate({.kind = kind, .size = variable.size, .name = source::variable_name(variable.name)});
    objects_[variable.name] = &object;
    addresses_[variable.name] = object.address;
  }
  for (const ptx::Variable& variable : syntax_.variables) {
    if (!is_on_device(variable)) continue;
    if (Result<void> done = initialise(variable, memory); !done) return done;
  }
  return {};
}

const Object* Module::find_variable(std::string_view name) const {
  const auto found = objects_.find(name);
  return found == objects_.end() ? nullptr : found->second;
}

std::vector<std::string> Module::kernel_names() const {
  std::vector<std::string> names;
  for (const ptx::Function& function : syntax_.functions) {
    if (function.is_kernel && function.has_body) names.push_back(function.name);
  }
  return names;
}

Result<const ptx::Function*> Module::find_syntax(std::string_view name) {
  const ptx::Function* function = syntax_.find_function(name);
  if (function == nullptr || !function->is_kernel || !function->has_body) {
    const std::string missing = fmt::format("the kernel `{}` is missing", source::function_name(name));
    return code_.lack.empty() ? invalid(missing) : unsupported(missing + ": part of " + code_.lack);
  }
  if (function->counts_clusters)
    return unsupported(fmt::format("unsupported `.blocksareclusters` in `{}`", source::function_name(name)));
  return ptx::read_body(syntax_, syntax_.functions[function - syntax_.functions.data()]).map([&] {
    return function;
  });
}

Result<const Kernel*> Module::find_kernel(std::string_view name, VectorTarget vectors) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return &known->second;
  return find_syntax(name).and_then([&](const ptx::Function* function) {
    return lower::lower(syntax_, *function, addresses_, vectors).map([&](lower::Program&& program) {
      KernelSignature signature = signature_of(program, *function);
      if (register_counter_ == nullptr) register_counter_ = std::make_shared<RegisterCounter>(code_);
      auto registers = std::make_unique<KernelRegisters>(*register_counter_, *function, program);
      Kernel kernel{std::move(program), std::move(signature), this, std::move(registers)};
      return &std::as_const(kernels_.emplace(name, std::move(kernel)).first->second);
    });
  });
}

}  // namespace warpsan::module
