// A PTX module on the device: its variables, and the kernels that have been lowered so far.
#pragma once

#include <map>
#include <string>

#include "engine/simulator.h"
#include "lower/lower.h"
#include "machine/global_memory.h"

namespace warpsan::engine {

diag::Gap::Cause cause_of(Error::Kind kind);

class Kernel {
 public:
  lower::Program program;
  KernelSignature signature;
};

class Module {
 public:
  // Parses and links. A failure has its place in the PTX.
  static tl::expected<Module, diag::Gap> read(DeviceCode code);

  Result<void> place_variables(machine::GlobalMemory& memory);
  const machine::Object* find_variable(std::string_view name) const;
  std::vector<std::string> kernel_names() const;
  Result<const Kernel*> find_kernel(std::string_view name, VectorTarget vectors);

  diag::Gap gap_for(const Error& error) const;

 private:
  explicit Module(DeviceCode code) : code_(std::move(code)) {}

  Result<void> initialise(const ptx::Variable& variable, machine::GlobalMemory& memory) const;

  DeviceCode code_;
  ptx::Module syntax_;
  lower::VariableAddresses addresses_;
  std::map<std::string, const machine::Object*, std::less<>> objects_;
  std::map<std::string, Kernel, std::less<>> kernels_;
};

}  // namespace warpsan::engine
