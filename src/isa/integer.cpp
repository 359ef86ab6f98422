// PTX ISA, "Integer Arithmetic Instructions", less those on single bits.
#include "isa/form.h"
#include "isa/wide.h"

namespace warpsan::isa {
namespace {

template <typename T>
struct Add {
  static T lane(T a, T b) { return static_cast<T>(Modular<T>(a) + Modular<T>(b)); }
};

template <typename T>
struct Sub {
  static T lane(T a, T b) { return static_cast<T>(Modular<T>(a) - Modular<T>(b)); }
};

s32 add_sat(s32 a, s32 b) { return saturate<s32>(s64{a} + b); }
s32 sub_sat(s32 a, s32 b) { return saturate<s32>(s64{a} - b); }

template <typename T>
struct Neg {
  static T lane(T a) { return Sub<T>::lane(T{}, a); }
};

template <typename T>
struct Abs {
  static T lane(T a) { return a < T{} ? Neg<T>::lane(a) : a; }
};

template <typename T>
struct Sad {
  static T lane(T a, T b, T c) { return Add<T>::lane(c, a < b ? Sub<T>::lane(b, a) : Sub<T>::lane(a, b)); }
};

template <typename T>
struct Min {
  static T lane(T a, T b) { return a < b ? a : b; }
};

template <typename T>
struct Max {
  static T lane(T a, T b) { return a < b ? b : a; }
};

template <auto Function, typename T>
T relu(T a, T b) {
  return Max<T>::lane(Function(a, b), 0);
}

// The .u16x2 and .s16x2 forms.
template <auto Function>
u32 on_halves(u32 a, u32 b) {
  using Half = decltype(Function(0, 0));
  const auto low = static_cast<u16>(Function(static_cast<Half>(a), static_cast<Half>(b)));
  const auto high = static_cast<u16>(Function(static_cast<Half>(a >> 16), static_cast<Half>(b >> 16)));
  return u32{high} << 16 | low;
}

template <typename T>
struct MulLo {
  static T lane(T a, T b) { return static_cast<T>(Modular<T>(a) * Modular<T>(b)); }
};

template <typename T>
struct MulHi {
  static T lane(T a, T b) { return high_product(a, b); }
};

template <typename T>
using Doubled = std::conditional_t<kBits<T> == 16, std::conditional_t<kIsSigned<T>, s32, u32>,
                                   std::conditional_t<kIsSigned<T>, S64, U64>>;

template <typename T>
struct MulWide {
  static Doubled<T> lane(T a, T b) {
    if constexpr (kBits<T> == 32)
      return {MulLo<u32>::lane(a, b), static_cast<u32>(high_product(a, b))};
    else
      return Doubled<T>(Native<Doubled<T>>{a} * b);
  }
};

template <typename T>
Doubled<T> shift_wide(T a, u32 count) {
  return {static_cast<u32>(a) << (count & 31), static_cast<u32>(a >> 1 >> (~count & 31))};
}

template <typename T>
struct MadLo {
  static T lane(T a, T b, T c) { return Add<T>::lane(MulLo<T>::lane(a, b), c); }
};

template <typename T>
struct MadHi {
  static T lane(T a, T b, T c) { return Add<T>::lane(high_product(a, b), c); }
};

template <typename T>
struct MadWide {
  static Doubled<T> lane(T a, T b, Doubled<T> c) { return Add<Doubled<T>>::lane(MulWide<T>::lane(a, b), c); }
};

s32 mad_hi_sat(s32 a, s32 b, s32 c) { return add_sat(high_product(a, b), c); }

// 32 bits, from bit `Shift` on, of the 48-bit product of the operands' low 24 bits.
template <typename T, u32 Shift>
T mul24(T a, T b) {
  const auto low24 = [](T value) { return s64{static_cast<T>(static_cast<u32>(value) << 8) >> 8}; };
  return static_cast<T>(low24(a) * low24(b) >> Shift);
}

template <typename T, u32 Shift>
T mad24(T a, T b, T c) {
  return Add<T>::lane(mul24<T, Shift>(a, b), c);
}

s32 mad24_hi_sat(s32 a, s32 b, s32 c) { return add_sat(mul24<s32, 16>(a, b), c); }

// For a divisor other than zero. The most negative value divided by -1 wraps round.
template <typename T>
T quotient(T a, T b) {
  const bool negates = kIsSigned<T> && b == static_cast<T>(-1);
  const T divisor = b == 0 || negates ? T{1} : b;
  T result;
  if constexpr (kBits<T> == 64) {
    result = a / divisor;
  } else {
    // Doubles hold enough bits for the truncated quotient to be exact, and their division vectorises.
    result = static_cast<T>(static_cast<double>(a) / static_cast<double>(divisor));
  }
  return negates ? Neg<T>::lane(result) : result;
}

// The ISA leaves division by zero to the machine, which gives all ones for both div and rem.
template <typename T>
struct Div {
  static T lane(T a, T b) {
    const T result = quotient(a, b);
    return b == 0 ? static_cast<T>(-1) : result;
  }
};

template <typename T>
struct Rem {
  static T lane(T a, T b) {
    const T result = Sub<T>::lane(a, MulLo<T>::lane(quotient(a, b), b));
    return b == 0 ? static_cast<T>(-1) : result;
  }
};

// Element `index` of a word of `Width`-bit elements, extended by the sign of T.
template <u32 Width, typename T>
u32 element(T word, u32 index) {
  return static_cast<u32>(static_cast<T>(static_cast<u32>(word) << (32 - Width * (index + 1))) >>
                          (32 - Width));
}

template <typename A, typename B>
struct Dp4a {
  static u32 lane(A a, B b, u32 c) {
    for (u32 i = 0; i < 4; ++i) c += element<8>(a, i) * element<8>(b, i);
    return c;
  }
};

template <typename A, typename B>
struct Dp2aLo {
  static u32 lane(A a, B b, u32 c) {
    return c + element<16>(a, 0) * element<8>(b, 0) + element<16>(a, 1) * element<8>(b, 1);
  }
};

template <typename A, typename B>
struct Dp2aHi {
  static u32 lane(A a, B b, u32 c) { return Dp2aLo<A, B>::lane(a, b >> 16, c); }
};

constexpr Types<s16, s32, S64> kSignedTypes{{"s16", "s32", "s64"}};
constexpr Types<u16, s16> kShortTypes{{"u16", "s16"}};
constexpr Types<u16, s16, u64, s64> kShortAndLongTypes{{"u16", "s16", "u64", "s64"}};
constexpr Types<u32, s32, U64, S64> kWordAndLongTypes{{"u32", "s32", "u64", "s64"}};

void add_sums(FormTable& table) {
  table.add<Add>("add.type", kIntegerTypes, kFast, Spread::kUpward);
  table.add<Sub>("sub.type", kIntegerTypes, kFast, Spread::kUpward);
  table.add<Neg>("neg.type", kSignedTypes, kFast, Spread::kUpward);
  table.add<on_halves<Add<u16>::lane>>("add.u16x2|s16x2", kRare, Spread::kUpward);
  table.add<add_sat>("add.sat.s32", kRare);
  table.add<sub_sat>("sub.sat.s32", kRare);
  table.add<Abs>("abs.type", kSignedTypes, kFast);
  table.add<Sad>("sad.type", kIntegerTypes, kRare);
}

void add_extremes(FormTable& table) {
  table.add<Min>("min.type", kWordAndLongTypes, kFast);
  table.add<Max>("max.type", kWordAndLongTypes, kFast);
  table.add<Min>("min.type", kShortTypes, kRare);
  table.add<Max>("max.type", kShortTypes, kRare);
  table.add<relu<Min<s32>::lane, s32>>("min.relu.s32", kRare);
  table.add<relu<Max<s32>::lane, s32>>("max.relu.s32", kRare);
  table.add<on_halves<Min<u16>::lane>>("min.u16x2", kRare);
  table.add<on_halves<Max<u16>::lane>>("max.u16x2", kRare);
  table.add<on_halves<Min<s16>::lane>>("min.s16x2", kRare);
  table.add<on_halves<Max<s16>::lane>>("max.s16x2", kRare);
  table.add<on_halves<relu<Min<s16>::lane, s16>>>("min.relu.s16x2", kRare);
  table.add<on_halves<relu<Max<s16>::lane, s16>>>("max.relu.s16x2", kRare);
}

void add_products(FormTable& table) {
  table.add<MulLo>("mul.lo.type", kIntegerTypes, kFast, Spread::kUpward);
  table.add<MadLo>("mad.lo.type", kWordAndLongTypes, kFast, Spread::kUpward);
  table.add<MadLo>("mad.lo.type", kShortTypes, kRare, Spread::kUpward);
  table.add<MulHi>("mul.hi.type", kWordTypes, kFast);
  table.add<MulHi>("mul.hi.type", kShortAndLongTypes, kRare);
  table.add<MadHi>("mad.hi.type", kIntegerTypes, kRare);
  table.add<mad_hi_sat>("mad.hi.sat.s32", kRare);
  table.add<MulWide>("mul.wide.type", kWordTypes, kFast);
  table.add<MulWide>("mul.wide.type", kShortTypes, kFast);
  table.add<MadWide>("mad.wide.type", kWordTypes, kFast);
  table.add<MadWide>("mad.wide.type", kShortTypes, kRare);

  table.add<mul24<u32, 0>>("mul24.lo.u32", kRare);
  table.add<mul24<s32, 0>>("mul24.lo.s32", kRare);
  table.add<mul24<u32, 16>>("mul24.hi.u32", kRare);
  table.add<mul24<s32, 16>>("mul24.hi.s32", kRare);
  table.add<mad24<u32, 0>>("mad24.lo.u32", kRare);
  table.add<mad24<s32, 0>>("mad24.lo.s32", kRare);
  table.add<mad24<u32, 16>>("mad24.hi.u32", kRare);
  table.add<mad24<s32, 16>>("mad24.hi.s32", kRare);
  table.add<mad24_hi_sat>("mad24.hi.sat.s32", kRare);

  table.add<Dp4a>("dp4a.type.type", kWordTypes, kWordTypes, kRare);
  table.add<Dp2aLo>("dp2a.lo.type.type", kWordTypes, kWordTypes, kRare);
  table.add<Dp2aHi>("dp2a.hi.type.type", kWordTypes, kWordTypes, kRare);
}

void add_quotients(FormTable& table) {
  table.add<Div>("div.type", kWordTypes, kFast);
  table.add<Rem>("rem.type", kWordTypes, kFast);
  table.add<Div>("div.type", kShortAndLongTypes, kRare);
  table.add<Rem>("rem.type", kShortAndLongTypes, kRare);
}

}  // namespace

Handler* widening_shift(bool is_signed, VectorTarget target) {
  constexpr Specialisation kSigned = specialise<Lanewise<shift_wide<s32>>, kPlain>();
  constexpr Specialisation kUnsigned = specialise<Lanewise<shift_wide<u32>>, kPlain>();
  return (is_signed ? kSigned : kUnsigned).handlers[static_cast<size_t>(target)];
}

void add_integer_forms(FormTable& table) {
  add_sums(table);
  add_extremes(table);
  add_products(table);
  add_quotients(table);
}

}  // namespace warpsan::isa
