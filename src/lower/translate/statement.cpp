#include "lower/translate/statement.h"

#include <algorithm>

#include "isa/modifiers.h"

namespace warpsan::lower {

std::string_view Statement::take_any(std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (take(choice)) return choice;
  }
  return {};
}

void Statement::take_prefixed(std::string_view prefix) {
  std::erase_if(modifiers_, [&](std::string_view modifier) { return modifier.starts_with(prefix); });
}

std::string_view Statement::take_type_name() {
  const auto found = std::ranges::find_if(modifiers_, [](std::string_view modifier) {
    return isa::is_type_name(modifier) || modifier == "b8" || modifier == "b128";
  });
  if (found == modifiers_.end()) fail_unsupported("`{}` has no type that warpsan knows", spelling());
  const std::string_view name = *found;
  modifiers_.erase(found);
  return name;
}

isa::OperandType Statement::take_type() {
  const std::string_view name = take_type_name();
  if (name == "pred") return kPredicate;
  const int bits = std::stoi(std::string(name.substr(name.find_first_of("0123456789"))));
  return {.bits = static_cast<u8>(name.ends_with("x2") ? 2 * bits : bits),
          .is_signed = name[0] == 's',
          .is_float = name == "f32" || name == "f64"};
}

void Statement::finish(size_t operands) const {
  if (!modifiers_.empty()) fail_unsupported("unsupported modifier `.{}` in `{}`", modifiers_[0], spelling());
  if (operand_count() != operands) {
    fail_invalid("`{}` takes {} operand{}, not {}", spelling(), operands, operands == 1 ? "" : "s",
                 operand_count());
  }
}

}  // namespace warpsan::lower
