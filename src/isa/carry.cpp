// PTX ISA, "Extended-Precision Integer Arithmetic Instructions".
//
// As in the hardware, a subtraction adds the complement, so it sets the flag when there is no borrow. That
// shows only in a chain that mixes additions and subtractions.
#include "isa/form.h"
#include "isa/wide.h"

namespace warpsan::isa {
namespace {

template <typename T>
Both<T, Carry> add(T a, T b, Carry carry) {
  using Unsigned = std::make_unsigned_t<T>;
  const Unsigned partial = static_cast<Unsigned>(a) + static_cast<Unsigned>(b);
  const Unsigned sum = partial + (carry.is_set ? 1 : 0);
  return {static_cast<T>(sum), {partial < static_cast<Unsigned>(a) || sum < partial}};
}

template <typename T>
Both<T, Carry> subtract(T a, T b, Carry carry) {
  return add<T>(a, ~b, carry);
}

template <typename T>
Both<T, Carry> mad_lo(T a, T b, T c, Carry carry) {
  return add<T>(a * b, c, carry);
}

template <typename T>
Both<T, Carry> mad_hi(T a, T b, T c, Carry carry) {
  return add<T>(high_product(a, b), c, carry);
}

// The three forms of an operation: the first link of a chain, a middle one and the last.
template <auto Function, bool InitialCarry, typename T, typename... Sources>
struct Chain {
  static Both<T, Carry> first_link(Sources... sources) { return Function(sources..., {InitialCarry}); }
  static T last_link(Sources... sources, Carry carry) { return Function(sources..., carry).first; }

  static void add_to(FormTable& table, std::string_view first, std::string_view middle,
                     std::string_view last) {
    table.add<&first_link>(first, kRare);
    table.add<Function>(middle, kRare);
    table.add<&last_link>(last, kRare);
  }
};

template <typename T>
using Add = Chain<add<T>, false, T, T, T>;

template <typename T>
using Sub = Chain<subtract<T>, true, T, T, T>;

template <typename T>
using MadLo = Chain<mad_lo<T>, false, T, T, T, T>;

template <typename T>
using MadHi = Chain<mad_hi<T>, false, T, T, T, T>;

}  // namespace

void add_carry_forms(FormTable& table) {
  Add<u32>::add_to(table, "add.cc.u32|s32", "addc.cc.u32|s32", "addc.u32|s32");
  Add<u64>::add_to(table, "add.cc.u64|s64", "addc.cc.u64|s64", "addc.u64|s64");
  Sub<u32>::add_to(table, "sub.cc.u32|s32", "subc.cc.u32|s32", "subc.u32|s32");
  Sub<u64>::add_to(table, "sub.cc.u64|s64", "subc.cc.u64|s64", "subc.u64|s64");
  MadLo<u32>::add_to(table, "mad.lo.cc.u32|s32", "madc.lo.cc.u32|s32", "madc.lo.u32|s32");
  MadLo<u64>::add_to(table, "mad.lo.cc.u64|s64", "madc.lo.cc.u64|s64", "madc.lo.u64|s64");
  MadHi<u32>::add_to(table, "mad.hi.cc.u32", "madc.hi.cc.u32", "madc.hi.u32");
  MadHi<s32>::add_to(table, "mad.hi.cc.s32", "madc.hi.cc.s32", "madc.hi.s32");
  MadHi<u64>::add_to(table, "mad.hi.cc.u64", "madc.hi.cc.u64", "madc.hi.u64");
  MadHi<s64>::add_to(table, "mad.hi.cc.s64", "madc.hi.cc.s64", "madc.hi.s64");
}

}  // namespace warpsan::isa
