// What is known of a pointer into shared or local memory, and how each step of a program changes that.
//
// A pointer has a *view* while its position in some declared type is known. Indexing an array of that type
// gives it bounds, which it keeps after the position is lost. Whatever is in doubt is forgotten.
#pragma once

#include <optional>

#include "lower/program.h"
#include "lower/statement_text.h"
#include "ptx/debug_info.h"

namespace warpsan::lower {

class TypedPointer {
 public:
  TypedPointer() = default;
  TypedPointer(Space space, u32 address) : space_(space), address_(address) {}

  bool operator==(const TypedPointer&) const = default;

  bool is_known() const { return space_ != Space::kGeneric; }
  // The narrowest that hold for this access through it.
  const std::optional<Bounds>& bounds_for(const Access& access, s32 offset) const;

  // It points at the start of this variable.
  void point_at(const ptx::DebugInfo::Variable& variable);
  // It is assigned to a pointer or a reference of this type.
  void declare_as(const ptx::DebugType& type);
  // Comes before each of the following, and before an access.
  void use_in(const StatementText& statement);
  // It is assigned, passed or returned.
  void copy_in(const StatementText& statement);
  void add_constant(u32 bytes);
  // Adds an unknown multiple of the stride.
  void add_index(u32 stride, const StatementText& statement);
  // For a register that holds now this pointer and now the other.
  void merge(TypedPointer other);

 private:
  // An array that the pointer is in, or at the end of.
  struct Array {
    std::string_view name;  // empty unless it is a member
    u32 begin = 0;
    const ptx::DebugType* type = nullptr;
  };

  // The outermost first. None inside a union.
  std::vector<Array> arrays_at(u32 address) const;
  bool may_be_at_end_of_array(const StatementText& statement) const;
  std::optional<Bounds> bounds_of(const Array& array) const;
  void lose_position();

  Space space_ = Space::kGeneric;
  std::optional<u32> address_;  // less any multiple of the stride
  u32 stride_ = 0;
  const ptx::DebugType* view_ = nullptr;
  u32 view_begin_ = 0;
  std::optional<Bounds> variable_;
  std::optional<Bounds> member_;
  // The member that a statement named when it took this pointer. It applies once the pointer is indexed.
  std::optional<Bounds> named_;
  // The member that it had before a cast, until it moves.
  std::optional<Bounds> before_cast_;
};

}  // namespace warpsan::lower
