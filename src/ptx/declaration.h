// Declarations of variables, parameters and registers, with their initialisers.
#pragma once

#include <optional>

#include "ptx/syntax.h"
#include "ptx/tokens.h"

namespace warpsan::ptx {

// All that comes before the names: `.global .align 16 .v4 .f32`.
struct Specifiers {
  Space space = Space::kReg;
  u32 bits = 0;  // of one scalar
  bool is_float = false;
  u32 vector_length = 1;
  u32 alignment = 0;  // 0 if none is stated
  bool is_managed = false;
};

// Whether a declaration can begin with this token.
bool starts_declaration(const Token& token);

class DeclarationParser {
 public:
  explicit DeclarationParser(Tokens& tokens) : tokens_(tokens) {}

  Specifiers parse_specifiers();
  // Reads what follows `.attribute`, and says whether `.managed` was among it.
  bool parse_attributes();
  // Reads the dimensions and the initialiser that follow a name.
  Variable parse_variable(const Specifiers& specifiers, const Token& name);

 private:
  u32 parse_alignment();
  void parse_pointee();
  // These fill the part of `variable` at `offset`. The first returns how many items its list had.
  u64 parse_list(Variable& variable, const Specifiers& specifiers, std::size_t level, u64 offset);
  void parse_scalar(Variable& variable, const Specifiers& specifiers, u64 offset);
  Relocation parse_address(u64 offset, u32 bytes);
  void store(Variable& variable, u64 offset, u64 value, u32 bytes);

  struct Dimension {
    u64 count = 0;   // 0 if the initialiser decides
    u64 stride = 0;  // in bytes
  };

  Tokens& tokens_;
  std::vector<Dimension> dimensions_;  // of the variable being read; a vector is the last
  u64 initialised_bytes_ = 0;          // in the whole module
};

}  // namespace warpsan::ptx
