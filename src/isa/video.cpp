// Since Maxwell, ptxas builds most of these from other instructions, and departs from the manual in some
// corners of unsigned results. There warpsan follows an H200.
#include "isa/video.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

namespace warpsan::isa {
namespace {

using Wide = __int128;

enum class Operation : u8 { kAdd, kSub, kAbsDiff, kMin, kMax, kShl, kShr, kMad, kSet, kAverage };
constexpr auto kOpcodes = std::to_array<std::string_view>(
    {"vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vmad", "vset", "vavrg"});

enum class Secondary : u8 { kNone, kAdd, kMin, kMax };
constexpr auto kSecondaries = std::to_array<std::string_view>({"", "add", "min", "max"});

// A comparison's index has a bit for each outcome that it accepts: less, equal, greater.
constexpr auto kComparisons = std::to_array<std::string_view>({"", "lt", "eq", "le", "gt", "ne", "ge"});

// A scalar selector's index: the whole word, a byte or a half.
constexpr auto kParts = std::to_array<std::string_view>({"", "b0", "b1", "b2", "b3", "h0", "h1"});

struct Form {
  u64 operation : 4;
  u64 parts : 3;  // 1, 2 or 4
  u64 d_is_signed : 1;
  u64 a_is_signed : 1;
  u64 b_is_signed : 1;
  u64 saturates : 1;
  u64 secondary : 2;
  u64 comparison : 3;
  u64 wraps : 1;
  u64 scale : 4;
  u64 plus_one : 1;
  u64 negates_product : 1;
  u64 negates_c : 1;
  // For a scalar form, an index into kParts. Otherwise a mask for d, and three bits a part for a and b.
  u64 d : 4;
  u64 a : 12;
  u64 b : 12;
  u64 unused : 12;
};

struct Field {
  u32 position;
  u32 bits;

  Wide read(u64 word, bool is_signed) const {
    const u64 top = word >> position << (64 - bits);
    return is_signed ? Wide{static_cast<s64>(top) >> (64 - bits)} : Wide{top >> (64 - bits)};
  }
  u32 merge(u32 word, Wide value) const {
    const u32 mask = low_bits(bits) << position;
    return (word & ~mask) | (static_cast<u32>(value) << position & mask);
  }
  Wide saturate(Wide value, bool is_signed) const {
    const Wide span = Wide{1} << bits;
    return is_signed ? std::clamp(value, -span / 2, span / 2 - 1) : std::clamp(value, Wide{0}, span - 1);
  }
};

Field field_of(u32 part) {
  if (part == 0) return {0, 32};
  return part <= 4 ? Field{8 * (part - 1), 8} : Field{16 * (part - 5), 16};
}

Wide primary(Form form, Wide a, Wide b) {
  const auto count = static_cast<u32>(form.wraps != 0 ? b & 31 : std::min<Wide>(b, 32));
  switch (static_cast<Operation>(form.operation)) {
    case Operation::kAdd:
      return a + b;
    case Operation::kSub:
      return a - b;
    case Operation::kAbsDiff:
      return std::max(a, b) - std::min(a, b);
    case Operation::kMin:
      return std::min(a, b);
    case Operation::kMax:
      return std::max(a, b);
    case Operation::kShl:
      return Field{0, 34}.read(static_cast<u64>(a << count), true);
    case Operation::kShr:
      return a >> count;
    case Operation::kMad:
      return a * b;
    case Operation::kSet:
      return form.comparison >> ((a >= b ? 1 : 0) + (a > b ? 1 : 0)) & 1;
    case Operation::kAverage:
      break;
  }
  return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
}

u32 finish_mad(Form form, Wide product, u32 c) {
  const bool is_signed = (form.a_is_signed | form.b_is_signed | form.negates_product | form.negates_c) != 0;
  const Field word = field_of(0);
  const Wide addend = word.read(c, true);
  Wide sum = (form.negates_product != 0 ? -product : product) + (form.negates_c != 0 ? -addend : addend);
  sum += form.plus_one;
  if (form.scale != 0) sum = (is_signed ? sum : Wide{static_cast<u64>(sum)}) >> form.scale;
  return static_cast<u32>(form.saturates != 0 ? word.saturate(sum, is_signed) : sum);
}

Wide saturate_scalar(Form form, Wide value) {
  const Field result = field_of(form.d);
  const bool is_signed = form.d_is_signed != 0;
  if (form.d != 0) return result.saturate(static_cast<u64>(value), is_signed);
  const bool wraps_at_the_top = !is_signed && static_cast<Operation>(form.operation) <= Operation::kAbsDiff;
  return wraps_at_the_top ? std::max(value, Wide{0}) : result.saturate(value, is_signed);
}

u32 scalar(Form form, u32 a, u32 b, u32 c) {
  Wide value = primary(form, field_of(form.a).read(a, form.a_is_signed != 0),
                       field_of(form.b).read(b, form.b_is_signed != 0));
  if (static_cast<Operation>(form.operation) == Operation::kMad) return finish_mad(form, value, c);
  if (form.saturates != 0) value = saturate_scalar(form, value);
  value = static_cast<s32>(value);
  if (form.d_is_signed == 0) value = static_cast<u64>(value);
  const Wide other = field_of(0).read(c, form.d_is_signed != 0);
  switch (static_cast<Secondary>(form.secondary)) {
    case Secondary::kAdd:
      return static_cast<u32>(value + other);
    case Secondary::kMin:
      return static_cast<u32>(std::min(value, other));
    case Secondary::kMax:
      return static_cast<u32>(std::max(value, other));
    case Secondary::kNone:
      break;
  }
  return field_of(form.d).merge(c, value);
}

u32 packed(Form form, u32 a, u32 b, u32 c) {
  const u32 bits = 32 / form.parts;
  const u64 both = u64{b} << 32 | a;
  for (const u32 part : EachLane(form.d)) {
    const auto read = [&](u32 selectors, u64 is_signed) {
      return Field{bits * (selectors >> 3 * part & 7), bits}.read(both, is_signed != 0);
    };
    const Field result{bits * part, bits};
    Wide value = primary(form, read(form.a, form.a_is_signed), read(form.b, form.b_is_signed));
    if (form.saturates != 0) value = result.saturate(value, form.d_is_signed != 0);
    c = form.secondary != 0 ? c + static_cast<u32>(value) : result.merge(c, value);
  }
  return c;
}

void compute(const Registers& registers, const Operands& operands) {
  const auto source = [&](u32 index, u32 lane) { return registers.read(operands.sources[index])[lane]; };
  const auto form = std::bit_cast<Form>(u64{source(4, 0)} << 32 | source(3, 0));
  Lanes results;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    results[lane] =
        (form.parts == 1 ? scalar : packed)(form, source(0, lane), source(1, lane), source(2, lane));
  }
  registers.write(operands.results[0], results);
}

std::optional<u32> index_in(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<u32>(found - names.begin());
}

u32 parts_of(std::string_view opcode) {
  return opcode.ends_with('2') || opcode.ends_with('4') ? opcode.back() - '0' : 1;
}

std::optional<u32> operation_of(std::string_view opcode) {
  return index_in(kOpcodes, opcode.substr(0, opcode.size() - (parts_of(opcode) > 1 ? 1 : 0)));
}

bool read_modifiers(Form& form, std::span<const std::string> modifiers) {
  std::vector<bool> signs;
  if (static_cast<Operation>(form.operation) == Operation::kSet) signs.push_back(false);
  for (const std::string& modifier : modifiers) {
    if (modifier == "u32" || modifier == "s32") {
      signs.push_back(modifier == "s32");
    } else if (const auto secondary = index_in(kSecondaries, modifier)) {
      form.secondary = *secondary;
    } else if (const auto comparison = index_in(kComparisons, modifier)) {
      form.comparison = *comparison;
    } else if (modifier == "shr7" || modifier == "shr15") {
      form.scale = modifier == "shr7" ? 7 : 15;
    } else if (modifier == "sat") {
      form.saturates = 1;
    } else if (modifier == "wrap") {
      form.wraps = 1;
    } else if (modifier == "po") {
      form.plus_one = 1;
    } else if (modifier != "clamp") {
      return false;
    }
  }
  if (signs.size() != 3) return false;
  form.d_is_signed = signs[0] ? 1 : 0;
  form.a_is_signed = signs[1] ? 1 : 0;
  form.b_is_signed = signs[2] ? 1 : 0;
  return true;
}

// `operand` is 0 for d, 1 for a and 2 for b.
std::optional<u32> read_selector(std::string_view selector, u32 operand, u32 parts) {
  if (parts == 1) return index_in(kParts, selector);
  constexpr std::array<std::string_view, 3> kHalves{"h10", "h10", "h32"};
  constexpr std::array<std::string_view, 3> kBytes{"b3210", "b3210", "b7654"};
  const std::string_view usual = (parts == 2 ? kHalves : kBytes)[operand];
  if (selector.empty()) selector = usual;
  if (selector[0] != usual[0] || (operand != 0 && selector.size() != usual.size())) return std::nullopt;
  u32 bits = 0;
  for (const char digit : selector.substr(1)) {
    const u32 part = digit - '0';
    if (part >= (operand == 0 ? parts : 2 * parts)) return std::nullopt;
    bits = operand == 0 ? bits | 1U << part : bits << 3 | part;
  }
  return bits;
}

}  // namespace

std::vector<std::string> video_opcodes() {
  std::vector<std::string> opcodes;
  for (u32 index = 0; index < kOpcodes.size(); ++index) {
    const auto operation = static_cast<Operation>(index);
    const std::string name(kOpcodes[index]);
    if (operation != Operation::kAverage) opcodes.push_back(name);
    if (operation < Operation::kShl || operation > Operation::kMad)
      opcodes.insert(opcodes.end(), {name + "2", name + "4"});
  }
  return opcodes;
}

bool is_video(std::string_view opcode) { return operation_of(opcode).has_value(); }

Result<Video> decode_video(const Spelling& spelling, std::span<const VideoOperand> operands) {
  const std::string text = text_of(spelling);
  if (operands.size() != 3 && operands.size() != 4)
    return invalid(fmt::format("`{}` takes 3 or 4 operands", text));
  Form form{.operation = operation_of(spelling.opcode).value_or(0), .parts = parts_of(spelling.opcode)};
  if (!read_modifiers(form, spelling.modifiers))
    return unsupported(fmt::format("unsupported modifiers in `{}`", text));
  const std::optional<u32> d = read_selector(operands[0].selector, 0, form.parts);
  const std::optional<u32> a = read_selector(operands[1].selector, 1, form.parts);
  const std::optional<u32> b = read_selector(operands[2].selector, 2, form.parts);
  if (!d || !a || !b)
    return invalid(fmt::format("an operand of `{}` has a selector that it cannot take", text));
  form.d = *d;
  form.a = *a;
  form.b = *b;
  form.negates_product = operands[1].is_negated != operands[2].is_negated ? 1 : 0;
  form.negates_c = operands.size() == 4 && operands[3].is_negated ? 1 : 0;
  return Video{{.handler = compute, .results = {{}}, .sources = {{}, {}, {}, {.bits = 64}}},
               std::bit_cast<u64>(form)};
}

}  // namespace warpsan::isa
