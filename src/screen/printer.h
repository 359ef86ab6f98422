// Writes a function's parts as PTX for a module of its own, with fresh names, so that no scopes are needed.
//
// That module has no global or constant variables. It uses those of the program's module, whose addresses it
// reads from a table.
#pragma once

#include <fmt/core.h>

#include <iterator>
#include <string>

#include "screen/survey.h"

namespace warpsan::screen {

class Printer {
 public:
  Printer(const Survey& survey, const ptx::Function& function, std::string& out)
      : survey_(survey), function_(function), out_(out) {}

  template <typename... Parts>
  void line(fmt::format_string<Parts...> format, Parts&&... parts) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Parts>(parts)...);
    out_ += '\n';
  }

  // `more` are declarations of further parameters.
  std::string signature(std::string_view more) const;
  void declare_registers_and_variables();
  void declare_shared(const ptx::Variable& variable);
  void place_label(u32 index);

  std::string name_of(const ptx::Function& function) const;
  std::string name_of_shared(const ptx::Variable& variable) const;
  // These may write instructions that fetch the address of a variable.
  std::string operand(const ptx::Operand& operand);
  std::string operands(const std::vector<ptx::Operand>& list);
  // With no guard.
  std::string instruction(const ptx::Instruction& instruction);

 private:
  std::string declaration(const ptx::Operand& declared) const;
  std::string name_of_variable(u32 index) const;
  std::string named(const ptx::Operand& operand);
  std::string address(const ptx::Operand& operand);

  const Survey& survey_;
  const ptx::Function& function_;
  std::string& out_;
  u32 fetched_addresses_ = 0;
};

}  // namespace warpsan::screen
