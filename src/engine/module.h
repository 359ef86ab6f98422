// A PTX module on the device: its variables, and the kernels that have been lowered so far.
#pragma once

#include <map>
#include <string>

#include "engine/simulator.h"
#include "lower/lower.h"
#include "machine/global_memory.h"

namespace warpsan::engine {

class Kernel {
 public:
  lower::Program program;
  KernelSignature signature;
};

class Module {
 public:
  Module(ptx::Module syntax, std::string_view text, std::string origin)
      : syntax_(std::move(syntax)), text_(text), origin_(std::move(origin)) {}

  Result<void> place_variables(machine::GlobalMemory& memory);
  const machine::Object* find_variable(std::string_view name) const;
  Result<const Kernel*> find_kernel(std::string_view name, VectorTarget vectors);

  diag::Gap gap_for(const Error& error) const;

 private:
  Result<void> initialise(const ptx::Variable& variable, machine::GlobalMemory& memory) const;

  ptx::Module syntax_;
  std::string_view text_;
  std::string origin_;
  lower::VariableAddresses addresses_;
  std::map<std::string, const machine::Object*, std::less<>> objects_;
  std::map<std::string, Kernel, std::less<>> kernels_;
};

// `origin` names the text, in which the error has its position.
diag::Gap ptx_gap(const Error& error, std::string_view text, std::string_view origin);

}  // namespace warpsan::engine
