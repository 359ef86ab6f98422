// PTX ISA, "Logic and Shift Instructions", and prmt.
#include <algorithm>

#include "isa/form.h"

namespace warpsan::isa {
namespace {

// A predicate as the zero or one in its slot, so that logic on it needs no comparison.
struct Flag {
  static constexpr u8 kWidth = 1;
  u32 bits;

  friend Flag operator~(Flag a) { return {a.bits ^ 1}; }
  friend Flag operator&(Flag a, Flag b) { return {a.bits & b.bits}; }
  friend Flag operator|(Flag a, Flag b) { return {a.bits | b.bits}; }
  friend Flag operator^(Flag a, Flag b) { return {a.bits ^ b.bits}; }
};

template <typename T>
struct And {
  static T lane(T a, T b) { return static_cast<T>(a & b); }
};

template <typename T>
struct Or {
  static T lane(T a, T b) { return static_cast<T>(a | b); }
};

template <typename T>
struct Xor {
  static T lane(T a, T b) { return static_cast<T>(a ^ b); }
};

template <typename T>
struct Not {
  static T lane(T a) { return static_cast<T>(~a); }
};

template <typename T>
struct Cnot {
  static T lane(T a) { return static_cast<T>(a == T{} ? 1U : 0U); }
};

// Bit 4a + 2b + c of the truth table is the result for the bits a, b and c.
u32 lop3(u32 a, u32 b, u32 c, Control<u32> truth_table) {
  const auto choose = [](u32 selector, u32 if_clear, u32 if_set) {
    return if_clear ^ (selector & (if_clear ^ if_set));
  };
  const auto row = [&](u32 index) { return 0 - (truth_table.value >> index & 1); };
  const auto by_c = [&](u32 index) { return choose(c, row(index), row(index + 1)); };
  return choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)));
}

Both<u32, bool> lop3_and_test(Modifiers modifiers, u32 a, u32 b, u32 c, Control<u32> truth_table, bool q) {
  const u32 result = lop3(a, b, c, truth_table);
  return {result, modifiers.combine(result != 0, q)};
}

// Counts past the width are clamped, where C++ leaves them undefined.
template <typename T>
struct Shl {
  static T lane(T a, Control<u32> count) {
    const auto kept = Modular<T>(count.value < kBits<T> ? -1 : 0);
    return static_cast<T>(Modular<T>(a) << (count.value & (kBits<T> - 1)) & kept);
  }
};

template <typename T>
struct Shr {
  static T lane(T a, Control<u32> count) {
    const auto shifted = static_cast<T>(a >> std::min(count.value, kBits<T> - 1));
    if constexpr (kIsSigned<T>) return shifted;
    return static_cast<T>(shifted & static_cast<T>(count.value < kBits<T> ? -1 : 0));
  }
};

u32 funnel_count(Modifiers modifiers, Control<u32> count) {
  return modifiers.has(kClamp) ? std::min(count.value, 32U) : count.value & 31;
}

u32 shf_left(Modifiers modifiers, u32 low, u32 high, Control<u32> count) {
  return (U64(low, high) << funnel_count(modifiers, count)).high;
}

u32 shf_right(Modifiers modifiers, u32 low, u32 high, Control<u32> count) {
  return (U64(low, high) >> funnel_count(modifiers, count)).low;
}

// Each nibble of the selector picks one of eight bytes, and its top bit asks for that byte's sign instead.
u32 prmt(u32 a, u32 b, Control<u32> selector) {
  const auto byte = [&](u32 index) {
    const u32 nibble = selector.value >> (4 * index);
    const u32 picked = ((nibble & 4) != 0 ? b : a) >> (8 * (nibble & 3));
    const u32 sign = 0 - (picked >> 7 & 1);
    return (((nibble & 8) != 0 ? sign : picked) & 0xff) << (8 * index);
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

// In a named mode, the two low bits of the selector pick one of four fixed selectors.
template <u32... Selectors>
u32 prmt_mode(u32 a, u32 b, Control<u32> selector) {
  static constexpr std::array kSelectors{Selectors...};
  return prmt(a, b, {kSelectors[selector.value & 3]});
}

constexpr Types<Flag, u16, u32, U64> kLogicTypes{{"pred", "b16", "b32", "b64"}};

}  // namespace

void add_logic_forms(FormTable& table) {
  table.add<And>("and.type", kLogicTypes, kFast, Spread::kBitwise);
  table.add<Or>("or.type", kLogicTypes, kFast, Spread::kBitwise);
  table.add<Xor>("xor.type", kLogicTypes, kFast, Spread::kBitwise);
  table.add<Not>("not.type", kLogicTypes, kFast, Spread::kBitwise);
  table.add<Cnot>("cnot.type", kBitTypes, kRare);
  table.add<lop3>("lop3.b32", kFast, Spread::kBitwise);
  table.add<lop3_and_test>("lop3.and|or.b32", kRare);

  table.add<Shl>("shl.type", kBitTypes, kFast, Spread::kBitwise);
  table.add<Shr>("shr.type", kBitAndIntegerTypes, kFast, Spread::kBitwise);
  table.add<shf_left>("shf.l.clamp|wrap.b32", kFast, Spread::kBitwise);
  table.add<shf_right>("shf.r.clamp|wrap.b32", kFast, Spread::kBitwise);

  table.add<prmt>("prmt.b32", kFast, Spread::kBitwise);
  table.add<prmt_mode<0x3210, 0x4321, 0x5432, 0x6543>>("prmt.b32.f4e", kRare, Spread::kBitwise);
  table.add<prmt_mode<0x5670, 0x6701, 0x7012, 0x0123>>("prmt.b32.b4e", kRare, Spread::kBitwise);
  table.add<prmt_mode<0x0000, 0x1111, 0x2222, 0x3333>>("prmt.b32.rc8", kRare, Spread::kBitwise);
  table.add<prmt_mode<0x3210, 0x3211, 0x3222, 0x3333>>("prmt.b32.ecl", kRare, Spread::kBitwise);
  table.add<prmt_mode<0x0000, 0x1110, 0x2210, 0x3210>>("prmt.b32.ecr", kRare, Spread::kBitwise);
  table.add<prmt_mode<0x1010, 0x3232, 0x1010, 0x3232>>("prmt.b32.rc16", kRare, Spread::kBitwise);
}

}  // namespace warpsan::isa
