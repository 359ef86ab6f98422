// The modifiers that change what a lane computes, packed into `Operands::variant`.
#pragma once

#include <string_view>

#include "support/integers.h"

namespace warpsan::isa {

inline constexpr u32 kPlain = 0;

// The rounding field. Round-to-odd is not in PTX: it keeps enough of a result to round it again correctly.
inline constexpr u32 kRn = 0;
inline constexpr u32 kRz = 1;
inline constexpr u32 kRm = 2;
inline constexpr u32 kRp = 3;
inline constexpr u32 kToOdd = 4;
inline constexpr u32 kRoundingField = 7;

// The comparison field: the outcomes for which the comparison holds.
inline constexpr u32 kLt = 1 << 3;
inline constexpr u32 kEq = 1 << 4;
inline constexpr u32 kGt = 1 << 5;
inline constexpr u32 kLe = kLt | kEq;
inline constexpr u32 kGe = kGt | kEq;
inline constexpr u32 kNe = kLt | kGt;
inline constexpr u32 kOrdered = kLt | kEq | kGt;
inline constexpr u32 kUnordered = 1 << 6;

// How a predicate operand joins the result.
inline constexpr u32 kAnd = 1 << 7;
inline constexpr u32 kOr = 1 << 8;
inline constexpr u32 kXor = 1 << 9;

// The classes of values that testp accepts.
inline constexpr u32 kNormal = 1 << 10;
inline constexpr u32 kSubnormal = 1 << 11;
inline constexpr u32 kInfinite = 1 << 12;
inline constexpr u32 kNotANumber = 1 << 13;

inline constexpr u32 kIntegral = 1 << 14;  // .rni, .rzi, .rmi and .rpi
inline constexpr u32 kFtz = 1 << 15;
inline constexpr u32 kSat = 1 << 16;
inline constexpr u32 kSatFinite = 1 << 17;
inline constexpr u32 kRelu = 1 << 18;
inline constexpr u32 kKeepNan = 1 << 19;  // .NaN
inline constexpr u32 kXorSign = 1 << 20;
inline constexpr u32 kClamp = 1 << 21;
inline constexpr u32 kShiftAmount = 1 << 22;
inline constexpr u32 kAbs = 1 << 23;

struct Modifiers {
  u32 bits = kPlain;

  constexpr bool has(u32 flag) const { return (bits & flag) != 0; }
  constexpr u32 rounding() const { return bits & kRoundingField; }
  constexpr u32 relation() const { return bits & kOrdered; }

  constexpr bool combine(bool result, bool operand) const {
    if (has(kAnd)) return result && operand;
    return has(kOr) ? result || operand : result != operand;
  }
};

// What a modifier adds to the variant: nothing for a default, or for one that only tells forms apart.
u32 variant_of(std::string_view modifier);

// The modifiers that a name in a form's syntax stands for, as in "rn|rz|rm|rp". Others stand for themselves.
std::string_view choices_named(std::string_view name);

bool is_type_name(std::string_view modifier);

}  // namespace warpsan::isa
