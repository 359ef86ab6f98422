#include "ptx/linker.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "ptx/unread.h"

namespace warpsan::ptx {
namespace {

bool is_defined(const Function& function) { return function.has_body; }
bool is_defined(const Variable& variable) { return !variable.is_extern; }

template <typename Visit>
void for_each_symbol(Module& module, const Visit& visit) {
  for (Variable& variable : module.variables) visit(variable);
  for (Function& function : module.functions) visit(function);
}

void make_internal_names_unique(std::vector<Unit>& units) {
  std::unordered_map<std::string, u32> users;
  for (Unit& unit : units) for_each_symbol(unit.module, [&](const auto& symbol) { ++users[symbol.name]; });
  for (size_t index = 0; index < units.size(); ++index) {
    Names renamed;
    for_each_symbol(units[index].module, [&](auto& symbol) {
      if (!is_defined(symbol) || symbol.linkage != Linkage::kInternal || users[symbol.name] == 1) return;
      const std::string old = symbol.name;
      symbol.name = renamed[old] = fmt::format("{}.{}", old, index);
    });
    if (!renamed.empty()) replace_uses(units[index].module, renamed);
  }
}

class Linker {
 public:
  Result<void> add(Unit unit) {
    Module& module = unit.module;
    whole_.version = std::max(whole_.version, module.version);
    std::tie(whole_.target, whole_.target_suffix) = std::max(std::pair(whole_.target, whole_.target_suffix),
                                                             std::pair(module.target, module.target_suffix));
    whole_.aliases.merge(module.aliases);
    move_positions(unit, whole_);
    return add_symbols(module.variables, whole_.variables, variables_).and_then([&] {
      return add_symbols(module.functions, whole_.functions, functions_);
    });
  }

  Module finish() && {
    apply_aliases(whole_);  // another unit knows an alias only as a declaration
    return std::move(whole_);
  }

 private:
  using Index = std::unordered_map<std::string, size_t>;

  template <typename Symbol>
  static Result<void> add_symbols(std::vector<Symbol>& symbols, std::vector<Symbol>& all, Index& index) {
    for (Symbol& symbol : symbols) {
      const auto [entry, is_new] = index.try_emplace(symbol.name, all.size());
      if (is_new) {
        all.push_back(std::move(symbol));
        continue;
      }
      Symbol& earlier = all[entry->second];
      if (!is_defined(symbol) || (is_defined(earlier) && symbol.linkage == Linkage::kWeak)) continue;
      if (is_defined(earlier) && earlier.linkage != Linkage::kWeak) {
        return tl::unexpected(
            Error{Error::Kind::kInvalid, fmt::format("two units define `{}`", symbol.name), symbol.line});
      }
      earlier = std::move(symbol);
    }
    return {};
  }

  Module whole_;
  Index variables_;
  Index functions_;
};

}  // namespace

void move_positions(Unit& unit, Module& whole) {
  Module& module = unit.module;
  const auto first_location = static_cast<u32>(whole.locations.size());
  const auto moved = [&](u32 location) { return location == kNone ? kNone : first_location + location; };
  for (Location& location : module.locations) {
    location.file += whole.files.size();
    location.inlined_at = moved(location.inlined_at);
    whole.locations.push_back(std::move(location));
  }
  whole.files.insert(whole.files.end(), module.files.begin(), module.files.end());
  for_each_symbol(module, [&](auto& symbol) { symbol.line += unit.lines_before; });
  for (Function& function : module.functions) {
    if (function.unread != nullptr) function.unread->text->lines_before = unit.lines_before;
    for (Instruction& instruction : function.instructions) {
      instruction.location = moved(instruction.location);
      instruction.line += unit.lines_before;
    }
  }
}

Result<Module> link(std::vector<Unit> units) {
  if (units.size() == 1) return std::move(units[0].module);
  make_internal_names_unique(units);
  Linker linker;
  for (Unit& unit : units) {
    if (const Result<void> added = linker.add(std::move(unit)); !added) return tl::unexpected(added.error());
  }
  return std::move(linker).finish();
}

}  // namespace warpsan::ptx
