// PTX ISA, "Half Precision Floating-Point Instructions": those whose results are fixed to the bit.
//
// Single precision has more than twice the bits of these formats, so rounding a sum or a product there first
// does no harm. That does not hold for fma, which rounds to odd.
#include "isa/form.h"
#include "isa/small_floats.h"

namespace warpsan::isa {
namespace {

template <typename T>
f32 operand(Modifiers modifiers, T value) {
  return widen(flush(modifiers, value));
}

// As in `flush_result`, .ftz looks at the result rounded with no lower limit on its exponent.
template <typename T>
T finish(Modifiers modifiers, f32 result) {
  if (modifiers.has(kFtz) && narrow<T>({}, 2 * magnitude(result)).bits < 2 * T::kSmallestNormal) {
    result = with_sign_of(result, 0.0F);
  }
  return narrow<T>(modifiers, clamp_to_unit(modifiers, result));
}

template <typename T>
struct Add {
  static T lane(Modifiers modifiers, T a, T b) {
    return finish<T>(modifiers, operand(modifiers, a) + operand(modifiers, b));
  }
};

template <typename T>
struct Sub {
  static T lane(Modifiers modifiers, T a, T b) {
    return finish<T>(modifiers, operand(modifiers, a) - operand(modifiers, b));
  }
};

template <typename T>
struct Mul {
  static T lane(Modifiers modifiers, T a, T b) {
    return finish<T>(modifiers, operand(modifiers, a) * operand(modifiers, b));
  }
};

template <typename T>
struct Fma {
  static T lane(Modifiers modifiers, T a, T b, T c) {
    const f32 result =
        directed_fma(kToOdd, operand(modifiers, a), operand(modifiers, b), operand(modifiers, c));
    return finish<T>(modifiers, result);
  }
};

template <typename T>
struct Abs {
  static T lane(Modifiers modifiers, T a) { return finish<T>(modifiers, magnitude(widen(a))); }
};

template <typename T>
struct Neg {
  static T lane(Modifiers modifiers, T a) { return finish<T>(modifiers, -widen(a)); }
};

template <typename T>
struct Min {
  static T lane(Modifiers modifiers, T a, T b) {
    return finish<T>(modifiers, extreme<false>(modifiers, operand(modifiers, a), operand(modifiers, b)));
  }
};

template <typename T>
struct Max {
  static T lane(Modifiers modifiers, T a, T b) {
    return finish<T>(modifiers, extreme<true>(modifiers, operand(modifiers, a), operand(modifiers, b)));
  }
};

// Extends an operation on single values to pairs.
template <template <typename> class Operation>
struct SingleOrPair {
  template <typename T>
  struct Of : Operation<T> {};

  template <typename T>
  struct Of<Pair<T>> : OnPairs<&Operation<T>::lane> {};
};

constexpr Types<F16, Pair<F16>> kF16Types{{"f16", "f16x2"}};
constexpr Types<Bf16, Pair<Bf16>> kBf16Types{{"bf16", "bf16x2"}};

template <template <typename> class Operation, u32... Variants>
void add_both_formats(FormTable& table, std::string_view f16_syntax, std::string_view bf16_syntax,
                      Fast<Variants...> fast) {
  table.add<SingleOrPair<Operation>::template Of>(f16_syntax, kF16Types, fast);
  table.add<SingleOrPair<Operation>::template Of>(bf16_syntax, kBf16Types, fast);
}

}  // namespace

void add_half_forms(FormTable& table) {
  add_both_formats<Add>(table, "add{.rn}{.ftz}{.sat}.type", "add{.rn}.type", kFast);
  add_both_formats<Sub>(table, "sub{.rn}{.ftz}{.sat}.type", "sub{.rn}.type", kRare);
  add_both_formats<Mul>(table, "mul{.rn}{.ftz}{.sat}.type", "mul{.rn}.type", kFast);
  add_both_formats<Fma>(table, "fma.rn{.ftz}{.sat|relu}.type", "fma.rn{.relu}.type", kFast);
  add_both_formats<Abs>(table, "abs{.ftz}.type", "abs.type", kRare);
  add_both_formats<Neg>(table, "neg{.ftz}.type", "neg.type", kRare);
  add_both_formats<Min>(table, "min{.ftz}{.NaN}.type", "min{.NaN}.type", kRare);
  add_both_formats<Max>(table, "max{.ftz}{.NaN}.type", "max{.NaN}.type", kRare);
  add_both_formats<Min>(table, "min{.ftz}{.NaN}.xorsign.abs.type", "min{.NaN}.xorsign.abs.type", kRare);
  add_both_formats<Max>(table, "max{.ftz}{.NaN}.xorsign.abs.type", "max{.NaN}.xorsign.abs.type", kRare);
}

}  // namespace warpsan::isa
