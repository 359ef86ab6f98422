#include "lower/typed_pointer.h"

#include <algorithm>

namespace warpsan::lower {

using ptx::DebugType;

std::vector<TypedPointer::Array> TypedPointer::arrays_at(u32 address) const {
  std::vector<Array> arrays;
  Array part{.begin = view_begin_, .type = view_};
  while (part.type != nullptr && address - part.begin < part.type->size) {
    const u32 offset = address - part.begin;
    if (part.type->kind == DebugType::Kind::kArray) {
      arrays.push_back(part);
      part = {.begin = address - offset % part.type->target->size, .type = part.type->target};
      continue;
    }
    // From the last, since an empty base class shares its offset with the first member.
    const std::vector<DebugType::Member>& members = part.type->members;
    const auto member = std::find_if(members.rbegin(), members.rend(), [&](const DebugType::Member& each) {
      return offset - each.offset < each.type->size;
    });
    if (member == members.rend()) break;
    part = {member->name, part.begin + member->offset, member->type};
  }
  return arrays;
}

std::optional<Bounds> TypedPointer::bounds_of(const Array& array) const {
  // A last member with one element is the old way to declare an array of any length.
  if (array.name.empty() || array.type->size == array.type->target->size) return std::nullopt;
  return Bounds{space_, array.begin, array.type->size, stride_, true, std::string(array.name)};
}

bool TypedPointer::may_be_at_end_of_array(const StatementText& statement) const {
  return std::ranges::any_of(arrays_at(*address_ - 1), [&](const Array& array) {
    return array.begin + array.type->size == *address_ && statement.takes_pointer_into(array.name);
  });
}

// CUDA's atomic functions cast their pointers, but no atomic is meant to reach the next member.
const std::optional<Bounds>& TypedPointer::bounds_for(const Access& access, s32 offset) const {
  if (member_) return member_;
  return before_cast_ && access.kind == Access::Kind::kAtomic && offset == 0 ? before_cast_ : variable_;
}

void TypedPointer::point_at(const ptx::DebugInfo::Variable& variable) {
  view_ = variable.type;
  view_begin_ = *address_;
  // The machine knows the bounds of a shared variable itself.
  if (space_ == Space::kLocal && view_->size != 0)
    variable_ = {.space = space_, .begin = view_begin_, .size = view_->size, .name = variable.name};
}

void TypedPointer::declare_as(const DebugType& type) {
  if (type.target == nullptr || type.target->kind != DebugType::Kind::kStruct || !address_) return;
  // In `f(s.items)`, the name of the array means that array even if its elements are structs.
  if (named_ && type.target->size < named_->size) member_ = named_;
  named_.reset();
  view_ = type.target;
  view_begin_ = *address_;
}

void TypedPointer::use_in(const StatementText& statement) {
  if (!statement.may_cast()) return;
  view_ = nullptr;
  if (member_) before_cast_ = std::exchange(member_, std::nullopt);
  named_.reset();
}

void TypedPointer::copy_in(const StatementText& statement) {
  if (!address_ || may_be_at_end_of_array(statement)) return;
  for (const Array& array : arrays_at(*address_)) {
    if (statement.takes_pointer_into(array.name)) named_ = bounds_of(array);
  }
}

void TypedPointer::add_constant(u32 bytes) {
  before_cast_.reset();
  if (address_) *address_ += bytes;
  if (named_ && *address_ - named_->begin >= named_->size) named_.reset();
}

void TypedPointer::add_index(u32 stride, const StatementText& statement) {
  before_cast_.reset();
  if (!address_) return;
  const std::vector<Array> arrays = arrays_at(*address_);
  const auto indexed = std::ranges::find_if(
      arrays, [&](const Array& array) { return stride % array.type->target->size == 0; });
  const bool is_named = indexed != arrays.end() && !may_be_at_end_of_array(statement) &&
                        (statement.subscripts(indexed->name) || statement.takes_pointer_into(indexed->name));
  // A pointer to a struct may be indexed as an array of them.
  const bool moves_view = view_ != nullptr && view_->size != 0 && stride % view_->size == 0;
  const DebugType* element = indexed == arrays.end() ? nullptr : indexed->type->target;
  if (moves_view) {
    element = view_;
  } else if (is_named) {
    named_ = bounds_of(*indexed);
  }
  if (element == nullptr || element->kind != DebugType::Kind::kStruct) return lose_position();
  if (stride_ != 0 && stride % stride_ != 0) return lose_position();
  if (named_) member_ = std::exchange(named_, std::nullopt);
  if (stride_ == 0) stride_ = element->size;
}

void TypedPointer::lose_position() {
  if (named_) member_ = std::exchange(named_, std::nullopt);
  address_.reset();
  stride_ = view_begin_ = 0;
  view_ = nullptr;
}

void TypedPointer::merge(TypedPointer other) {
  if (*this == other) return;
  lose_position();
  other.lose_position();
  if (space_ != other.space_) *this = {};
  if (variable_ != other.variable_) variable_.reset();
  if (member_ != other.member_) member_.reset();
  if (before_cast_ != other.before_cast_) before_cast_.reset();
}

}  // namespace warpsan::lower
