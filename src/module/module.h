// A PTX module on the device: its variables, and the kernels that have been lowered so far.
#pragma once

#include <map>
#include <string>

#include "lower/lower.h"
#include "machine/global_memory.h"
#include "module/fatbin.h"
#include "module/kernel_registers.h"
#include "module/launch_request.h"
#include "report/diagnostic.h"

namespace warpsan::module {

class Module;

class Kernel {
 public:
  lower::Program program;
  KernelSignature signature;
  const Module* module = nullptr;
  std::unique_ptr<KernelRegisters> registers;
};

class Module {
 public:
  // Parses and links. A failure has its place in the PTX.
  static tl::expected<Module, report::Gap> read(DeviceCode code);

  Result<void> place_variables(machine::GlobalMemory& memory);
  // In place of that, for variables that are in memory already.
  void find_variables_at(lower::VariableAddresses addresses) { addresses_ = std::move(addresses); }
  const machine::Object* find_variable(std::string_view name) const;
  std::vector<std::string> kernel_names() const;
  // With its body read.
  Result<const ptx::Function*> find_syntax(std::string_view name);
  Result<const Kernel*> find_kernel(std::string_view name, VectorTarget vectors);

  const ptx::Module& syntax() const { return syntax_; }
  const DeviceCode& code() const { return code_; }
  const lower::VariableAddresses& addresses() const { return addresses_; }
  report::Gap gap_for(const Error& error) const;

 private:
  explicit Module(DeviceCode code) : code_(std::move(code)) {}

  Result<void> initialise(const ptx::Variable& variable, machine::GlobalMemory& memory) const;

  DeviceCode code_;
  std::shared_ptr<RegisterCounter> register_counter_;  // from the first kernel on
  ptx::Module syntax_;
  lower::VariableAddresses addresses_;
  std::map<std::string, const machine::Object*, std::less<>> objects_;
  std::map<std::string, Kernel, std::less<>> kernels_;
};

}  // namespace warpsan::module
