#include "lower/dependence/addresses.h"

#include <algorithm>

namespace warpsan::lower {

AddressNumbers::Number AddressNumbers::address_of(const Instruction& access) {
  Number number = number_of(access.sources[kAddressLow], 0);
  number.offset += access.op.offset;
  return number;
}

AddressNumbers::Number AddressNumbers::number_of(Reg reg, u32 depth) {
  if (const std::optional<u32> literal = slicer_.graph().literal_value(reg)) return {0, *literal};
  const Number itself{u64{reg} + 1, 0};
  constexpr u32 kDeepest = 64;
  if (is_constant(reg) || slicer_.definitions(reg).size() != 1 || depth > kDeepest) return itself;
  if (const auto [entry, is_new] = known_.try_emplace(reg, itself); !is_new) return entry->second;
  const Instruction& definition = *slicer_.definitions(reg)[0].instruction;
  const bool is_plain_load =
      definition.code() == Code::kLoad && !slicer_.graph().access(definition).is_strong();
  if (!definition.is_pure() && !is_plain_load) return itself;
  const std::optional<Reg> stored = is_plain_load ? sole_value_of(definition, reg) : std::nullopt;
  const Number number = stored ? number_of(*stored, depth + 1) : number_of(definition, reg, depth + 1);
  return known_[reg] = number;
}

// For a load of a local variable that only one instruction writes: the register that it stores.
std::optional<Reg> AddressNumbers::sole_value_of(const Instruction& load, Reg result) const {
  const std::vector<u32>& words = slicer_.words_of(load);
  if (!slicer_.is_local(load) || words.size() != load.results.size()) return std::nullopt;
  const u32 word = words[std::ranges::find(load.results, result) - load.results.begin()];
  if (slicer_.stores_to(word).size() != 1) return std::nullopt;
  const Instruction& store = *slicer_.stores_to(word)[0].instruction;
  const std::vector<u32>& stored = slicer_.words_of(store);
  if (stored.size() != store.sources.size() - kFirstValue) return std::nullopt;
  return store.sources[kFirstValue + word - stored[0]];
}

AddressNumbers::Number AddressNumbers::number_of(const Instruction& definition, Reg reg, u32 depth) {
  std::vector<Number> sources;
  for (const Reg source : definition.sources) sources.push_back(number_of(source, depth));
  if (definition.role == Role::kCopy) return sources[0];

  const u64 which = std::ranges::find(definition.results, reg) - definition.results.begin();
  std::vector<u64> key{static_cast<u64>(definition.code()), which};
  u32 offset = 0;
  if (definition.role == Role::kAdd && which == 0) {
    const Number a = sources[0];
    const Number b = sources[sources.size() / 2];
    offset = a.offset + b.offset;
    if (a.base == 0 || b.base == 0) return {a.base + b.base, offset};
    key.insert(key.end(), {kNone, std::min(a.base, b.base), std::max(a.base, b.base)});
  } else {
    key.push_back(definition.is_memory() ? static_cast<u32>(definition.op.offset) : definition.op.detail);
    for (const Number source : sources) key.insert(key.end(), {source.base, source.offset});
  }
  constexpr u64 kFirstExpression = u64{1} << 33;  // above every register's own number
  return {expressions_.try_emplace(key, kFirstExpression + expressions_.size()).first->second, offset};
}

}  // namespace warpsan::lower
