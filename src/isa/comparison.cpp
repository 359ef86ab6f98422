// PTX ISA, "Comparison and Selection Instructions", with their half-precision forms.
#include "isa/form.h"
#include "isa/small_floats.h"

namespace warpsan::isa {
namespace {

template <typename T>
bool is_related(u32 relation, T a, T b) {
  switch (relation) {
    case kEq:
      return a == b;
    case kNe:
      return a != b;
    case kLt:
      return a < b;
    case kLe:
      return a <= b;
    case kGt:
      return a > b;
    case kGe:
      return a >= b;
    default:
      return relation == kOrdered;
  }
}

template <typename T>
bool compare(Modifiers modifiers, T a, T b) {
  if constexpr (Small<T>) {
    return compare(modifiers, widen(flush(modifiers, a)), widen(flush(modifiers, b)));
  } else if constexpr (std::floating_point<T>) {
    const bool holds = is_related(modifiers.relation(), flush(modifiers, a), flush(modifiers, b));
    return __builtin_isunordered(a, b) ? modifiers.has(kUnordered) : holds;
  } else {
    return is_related(modifiers.relation(), a, b);
  }
}

// The rarer forms share one copy of each comparison.
template <typename T>
[[gnu::noinline]] bool compare_rarely(Modifiers modifiers, T a, T b) {
  return compare(modifiers, a, b);
}

template <typename T>
struct Setp {
  static bool lane(Modifiers modifiers, T a, T b) { return compare(modifiers, a, b); }
};

template <typename T>
struct SetpCombined {
  static bool lane(Modifiers modifiers, T a, T b, bool c) {
    return modifiers.combine(compare_rarely(modifiers, a, b), c);
  }
};

// p|q: the comparison and its negation, or the comparisons of a pair's two halves.
template <typename T>
struct SetpBoth {
  static Both<bool, bool> lane(Modifiers modifiers, T a, T b) {
    const bool holds = compare_rarely(modifiers, a, b);
    return {holds, !holds};
  }
};

template <typename T>
struct SetpBoth<Pair<T>> {
  static Both<bool, bool> lane(Modifiers modifiers, Pair<T> a, Pair<T> b) {
    return {compare_rarely(modifiers, a.low(), b.low()), compare_rarely(modifiers, a.high(), b.high())};
  }
};

template <typename T>
struct SetpBothCombined {
  static Both<bool, bool> lane(Modifiers modifiers, T a, T b, bool c) {
    const auto [p, q] = SetpBoth<T>::lane(modifiers, a, b);
    return {modifiers.combine(p, c), modifiers.combine(q, c)};
  }
};

// What `set` writes: 1.0 or all ones for true, and zero for false.
template <typename D>
D truth(bool holds) {
  if constexpr (Small<D>) {
    return narrow<D>({}, holds ? 1 : 0);
  } else {
    return holds ? static_cast<D>(std::floating_point<D> ? 1 : -1) : D{0};
  }
}

template <typename D>
D truth(Both<bool, bool> halves) {
  if constexpr (std::integral<D>) {
    return (halves.first ? 0xffff : 0) | (halves.second ? 0xffff0000 : 0);
  } else {
    using Element = decltype(D{}.low());
    return D::of(truth<Element>(halves.first), truth<Element>(halves.second));
  }
}

template <typename D, typename T>
struct Set {
  static D lane(Modifiers modifiers, T a, T b) { return truth<D>(compare_rarely(modifiers, a, b)); }
};

template <typename D, typename T>
struct Set<D, Pair<T>> {
  static D lane(Modifiers modifiers, Pair<T> a, Pair<T> b) {
    return truth<D>(SetpBoth<Pair<T>>::lane(modifiers, a, b));
  }
};

template <typename D, typename T>
struct SetCombined {
  static D lane(Modifiers modifiers, T a, T b, bool c) {
    return truth<D>(SetpCombined<T>::lane(modifiers, a, b, c));
  }
};

template <typename D, typename T>
struct SetCombined<D, Pair<T>> {
  static D lane(Modifiers modifiers, Pair<T> a, Pair<T> b, bool c) {
    return truth<D>(SetpBothCombined<Pair<T>>::lane(modifiers, a, b, c));
  }
};

template <typename T>
struct Selp {
  static T lane(T a, T b, Control<bool> c) { return c.value ? a : b; }
};

template <typename T, typename C>
struct Slct {
  static T lane(Modifiers modifiers, T a, T b, Control<C> c) {
    return compare(Modifiers{modifiers.bits | kGe}, c.value, C{0}) ? a : b;
  }
};

constexpr Types<f32> kF32{{"f32"}};
constexpr Types<f32, f64> kFloatTypes{{"f32", "f64"}};
constexpr Types<F16, Bf16> kHalfTypes{{"f16", "bf16"}};
constexpr Types<Pair<F16>, Pair<Bf16>> kPairTypes{{"f16x2", "bf16x2"}};
constexpr Types<u16, s16, u32, U64, f32, f64> kSelectedTypes{
    {"b16|u16", "s16", "b32|u32|s32", "b64|u64|s64", "f32", "f64"}};

void add_setp(FormTable& table) {
  table.add<Setp>("setp.eq|ne.type", Types<u16, u32, U64>{{"b16|u16|s16", "b32|u32|s32", "b64|u64|s64"}},
                  Fast<kEq, kNe>{}, Spread::kEquality);
  table.add<Setp>("setp.lt|le|gt|ge|lo|ls|hi|hs.type", kIntegerTypes, Fast<kLt, kLe, kGt, kGe>{});
  table.add<SetpBoth>("setp.icmp.type", kBitAndIntegerTypes, kRare);
  table.add<SetpCombined>("setp.icmp.bool.type", kBitAndIntegerTypes, kRare);
  table.add<SetpBothCombined>("setp.icmp.bool.type", kBitAndIntegerTypes, kRare);

  // The compiler negates a comparison to branch round an `if`, which makes it unordered.
  constexpr Fast<kEq, kLt, kLe, kGt, kGe, kNe | kUnordered, kLt | kUnordered, kLe | kUnordered,
                 kGt | kUnordered, kGe | kUnordered>
      kFastFloat;
  table.add<Setp>("setp.fcmp{.ftz}.type", kFloatTypes, kFastFloat);
  table.add<SetpBoth>("setp.fcmp{.ftz}.type", kFloatTypes, kRare);
  table.add<SetpCombined>("setp.fcmp.bool{.ftz}.type", kFloatTypes, kRare);
  table.add<SetpBothCombined>("setp.fcmp.bool{.ftz}.type", kFloatTypes, kRare);

  table.add<Setp>("setp.fcmp{.ftz}.type", kHalfTypes, kRare);
  table.add<SetpCombined>("setp.fcmp.bool{.ftz}.type", kHalfTypes, kRare);
  table.add<SetpBoth>("setp.fcmp{.ftz}.type", kPairTypes, kRare);
  table.add<SetpBothCombined>("setp.fcmp.bool{.ftz}.type", kPairTypes, kRare);
}

template <typename Results, typename Sources>
void add_float_set(FormTable& table, const Results& results, const Sources& sources) {
  table.add<Set>("set.fcmp{.ftz}.type.type", results, sources, kRare);
  table.add<SetCombined>("set.fcmp.bool{.ftz}.type.type", results, sources, kRare);
}

void add_set(FormTable& table) {
  constexpr Types<u32, f32, F16, Bf16> kResults{{"u32|s32", "f32", "f16", "bf16"}};
  table.add<Set>("set.icmp.type.type", kResults, kBitAndIntegerTypes, kRare);
  table.add<SetCombined>("set.icmp.bool.type.type", kResults, kBitAndIntegerTypes, kRare);
  add_float_set(table, kResults, kFloatTypes);
  add_float_set(table, Types<u16, s16, u32, F16, Bf16>{{"u16", "s16", "u32|s32", "f16", "bf16"}}, kHalfTypes);
  add_float_set(table, Types<u32, Pair<F16>>{{"u32|s32", "f16x2"}}, Types<Pair<F16>>{{"f16x2"}});
  add_float_set(table, Types<u32, Pair<Bf16>>{{"u32|s32", "bf16x2"}}, Types<Pair<Bf16>>{{"bf16x2"}});
}

}  // namespace

void add_comparison_forms(FormTable& table) {
  add_setp(table);
  add_set(table);
  table.add<Selp>("selp.type", kSelectedTypes, kFast, Spread::kBitwise);
  table.add<Slct>("slct.type.type", kSelectedTypes, Types<s32>{{"s32"}}, kRare, Spread::kBitwise);
  table.add<Slct>("slct{.ftz}.type.type", kSelectedTypes, kF32, kRare, Spread::kBitwise);
}

}  // namespace warpsan::isa
