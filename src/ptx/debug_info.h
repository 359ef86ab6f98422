// The types and places of variables, from the DWARF sections that `nvcc -G` writes into PTX.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ptx/tokens.h"

namespace warpsan::ptx {

// Typedefs and qualifiers are left out. Only a pointer or a reference can lead back to its own type.
struct DebugType {
  enum class Kind : u8 { kOther, kStruct, kArray, kPointer, kReference };  // a union is kOther

  struct Member {
    std::string name;  // empty for a base class
    u32 offset = 0;
    const DebugType* type = nullptr;
  };

  Kind kind = Kind::kOther;
  u32 size = 0;  // 0 if it is not known
  // What a pointer points to, or null. For an array of any number of dimensions, one element.
  const DebugType* target = nullptr;
  std::vector<Member> members;
};

// Of one unit.
struct DebugInfo {
  template <typename T>
  using ByName = std::map<std::string, T, std::less<>>;

  struct Variable {
    std::string name;
    const DebugType* type = nullptr;
  };

  // By the PTX variable that holds them, and their offset in it. That is a whole frame for local variables.
  ByName<std::multimap<u32, Variable>> in_memory;
  // By function and register.
  ByName<ByName<const DebugType*>> in_registers;
  std::deque<DebugType> types;
};

// The contents of a `.section`.
struct DebugSection {
  std::string bytes;
  std::map<size_t, std::string_view> symbols;  // whose addresses belong at these offsets

  // Reads the braces and all between them. It is left empty if it has more than plain numbers and symbols.
  static DebugSection parse(Tokens& tokens);
};

// Null if they are damaged, or use forms that nvcc does not. A kernel runs just the same without.
std::shared_ptr<const DebugInfo> read_debug_info(const DebugSection& abbreviations,
                                                 const DebugSection& entries);

}  // namespace warpsan::ptx
