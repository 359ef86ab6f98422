#include "isa/modifiers.h"

#include <algorithm>
#include <utility>

namespace warpsan::isa {
namespace {

template <typename Value>
using Entry = std::pair<std::string_view, Value>;

constexpr Entry<u32> kVariants[] = {
    {"rz", kRz},
    {"rm", kRm},
    {"rp", kRp},
    {"rni", kRn | kIntegral},
    {"rzi", kRz | kIntegral},
    {"rmi", kRm | kIntegral},
    {"rpi", kRp | kIntegral},
    {"eq", kEq},
    {"ne", kNe},
    {"lt", kLt},
    {"le", kLe},
    {"gt", kGt},
    {"ge", kGe},
    {"lo", kLt},
    {"ls", kLe},
    {"hi", kGt},
    {"hs", kGe},
    {"equ", kEq | kUnordered},
    {"neu", kNe | kUnordered},
    {"ltu", kLt | kUnordered},
    {"leu", kLe | kUnordered},
    {"gtu", kGt | kUnordered},
    {"geu", kGe | kUnordered},
    {"num", kOrdered},
    {"nan", kUnordered},
    {"and", kAnd},
    {"or", kOr},
    {"xor", kXor},
    {"normal", kNormal},
    {"subnormal", kSubnormal},
    {"infinite", kInfinite},
    {"notanumber", kNotANumber},
    {"finite", kNormal | kSubnormal},
    {"number", kNormal | kSubnormal | kInfinite},
    {"ftz", kFtz},
    {"sat", kSat},
    {"satfinite", kSatFinite},
    {"relu", kRelu},
    {"NaN", kKeepNan},
    {"xorsign", kXorSign},
    {"abs", kAbs},
    {"clamp", kClamp},
    {"shiftamt", kShiftAmount},
};

constexpr Entry<std::string_view> kChoices[] = {
    {"rnd", "rn|rz|rm|rp"},
    {"irnd", "rni|rzi|rmi|rpi"},
    {"icmp", "eq|ne|lt|le|gt|ge|lo|ls|hi|hs"},
    {"fcmp", "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"bool", "and|or|xor"},
    {"class", "finite|infinite|number|notanumber|normal|subnormal"},
};

constexpr std::string_view kTypeNames[] = {
    "pred",  "b16",  "b32",    "b64",    "u2",     "u4",     "u8",     "u16",    "u32",    "u64", "u16x2",
    "s2",    "s4",   "s8",     "s16",    "s32",    "s64",    "s16x2",  "f16",    "f32",    "f64", "tf32",
    "f16x2", "bf16", "bf16x2", "e4m3x2", "e5m2x2", "e3m2x2", "e2m3x2", "e2m1x2", "ue8m0x2"};

template <typename Value, std::size_t Size>
Value look_up(const Entry<Value> (&dictionary)[Size], std::string_view key, Value otherwise) {
  for (const Entry<Value>& entry : dictionary) {
    const auto& [name, value] = entry;
    if (name == key) return value;
  }
  return otherwise;
}

}  // namespace

u32 variant_of(std::string_view modifier) { return look_up(kVariants, modifier, kPlain); }

std::string_view choices_named(std::string_view name) { return look_up(kChoices, name, name); }

bool is_type_name(std::string_view modifier) {
  return std::find(std::begin(kTypeNames), std::end(kTypeNames), modifier) != std::end(kTypeNames);
}

}  // namespace warpsan::isa
