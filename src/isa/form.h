// The table of instruction forms. Decoding, validation and the list of opcodes all derive from it.
//
// A form's syntax follows the PTX manual: "add{.rnd}{.ftz}{.sat}.f32". Braces mark what is optional, `|`
// separates choices, and `choices_named` expands names such as `rnd`. Types match in the order written and
// all other modifiers in any order. The first form that matches is taken.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "isa/lanewise.h"

namespace warpsan::isa {

// The handlers, one for each VectorTarget, that serve one value of the variant.
struct Specialisation {
  u32 variant = kPlain;
  std::array<Handler*, 3> handlers{};
};

struct Semantics {
  std::span<const OperandType> results;
  std::span<const OperandType> sources;
  bool takes_modifiers = false;
  std::span<const Specialisation> specialisations;
  Handler* general = nullptr;  // for the variants that have no specialisation
};

struct Form {
  std::string_view syntax;
  std::array<std::string_view, 2> types;  // what each `.type` in the syntax stands for
  const Semantics* semantics = nullptr;
  Spread spread = Spread::kWhole;
};

// The variants that are common enough to be compiled for each vector target.
template <u32... Variants>
struct Fast {};

inline constexpr Fast<kPlain> kFast;
inline constexpr Fast<> kRare;

template <typename Loop, u32 Variant>
constexpr Specialisation specialise() {
  using Copies = Vectorised<typename Loop::template Fixed<Variant>, Handler>;
  return {Variant, {&Copies::portable, &Copies::avx2, &Copies::avx512}};
}

template <typename Loop, u32... Variants>
constexpr Handler* general_handler() {
  if constexpr (Loop::kTakesModifiers || sizeof...(Variants) == 0) return &Loop::general;
  return nullptr;
}

template <auto Function, u32... Variants>
struct Compiled {
  using Loop = Lanewise<Function>;
  static constexpr std::array<Specialisation, sizeof...(Variants)> kSpecialisations{
      specialise<Loop, Variants>()...};
  static constexpr Semantics kSemantics{Loop::Out::kTypes, Loop::In::kTypes, Loop::kTakesModifiers,
                                        kSpecialisations, general_handler<Loop, Variants...>()};
};

// C++ types, each with the PTX types that it stands for.
template <typename... Ts>
struct Types {
  std::array<std::string_view, sizeof...(Ts)> names;
};

inline constexpr Types<u16, u32, U64> kBitTypes{{"b16", "b32", "b64"}};
inline constexpr Types<u32, s32> kWordTypes{{"u32", "s32"}};
inline constexpr Types<u16, s16, u32, s32, U64, S64> kIntegerTypes{
    {"u16", "s16", "u32", "s32", "u64", "s64"}};
inline constexpr Types<u16, s16, u32, s32, U64, S64> kBitAndIntegerTypes{
    {"b16|u16", "s16", "b32|u32", "s32", "b64|u64", "s64"}};

class FormTable {
 public:
  // A form whose meaning is one function.
  template <auto Function, u32... Variants>
  void add(std::string_view syntax, Fast<Variants...> /*fast*/, Spread spread = Spread::kWhole) {
    insert({syntax, {}, &Compiled<Function, Variants...>::kSemantics, spread});
  }

  // A form for each of the types. The meaning is `Operation<T>::lane`.
  template <template <typename> class Operation, typename... Ts, u32... Variants>
  void add(std::string_view syntax, const Types<Ts...>& types, Fast<Variants...> /*fast*/,
           Spread spread = Spread::kWhole) {
    static constexpr std::array kMeanings{&Compiled<&Operation<Ts>::lane, Variants...>::kSemantics...};
    insert_each(syntax, {}, types.names, kMeanings, spread);
  }

  // A form for each pair of types. The meaning is `Operation<First, Second>::lane`.
  template <template <typename, typename> class Operation, typename... Firsts, typename Seconds,
            u32... Variants>
  void add(std::string_view syntax, const Types<Firsts...>& firsts, const Seconds& seconds,
           Fast<Variants...> fast, Spread spread = Spread::kWhole) {
    std::size_t index = 0;
    (insert_each(syntax, firsts.names[index++], seconds.names, meanings<Operation, Firsts>(seconds, fast),
                 spread),
     ...);
  }

  std::span<const Form> forms() const { return forms_; }

 private:
  using Meanings = std::span<const Semantics* const>;

  template <template <typename, typename> class Operation, typename First, typename... Seconds,
            u32... Variants>
  static Meanings meanings(const Types<Seconds...>& /*seconds*/, Fast<Variants...> /*fast*/) {
    static constexpr std::array kMeanings{
        &Compiled<&Operation<First, Seconds>::lane, Variants...>::kSemantics...};
    return kMeanings;
  }

  void insert(const Form& form);
  void insert_each(std::string_view syntax, std::string_view leading_type,
                   std::span<const std::string_view> types, Meanings meanings, Spread spread);

  std::vector<Form> forms_;
};

// The families, each in a file of its own.
void add_integer_forms(FormTable& table);
void add_carry_forms(FormTable& table);
void add_bit_forms(FormTable& table);
void add_logic_forms(FormTable& table);
void add_comparison_forms(FormTable& table);
void add_float_forms(FormTable& table);
void add_approximate_forms(FormTable& table);
void add_half_forms(FormTable& table);
void add_conversion_forms(FormTable& table);

}  // namespace warpsan::isa
