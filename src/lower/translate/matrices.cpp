#include "lower/translate/matrices.h"

#include <algorithm>
#include <cstdio>

namespace warpsan::lower {
namespace {

isa::OperandType register_type(isa::Element type) {
  return {.bits = static_cast<u8>(std::max(isa::width_of(type), 32U)),
          .is_float = type == isa::Element::kF32 || type == isa::Element::kF64};
}

}  // namespace

std::vector<isa::Element> take_elements(Statement& statement) {
  // In the order of isa::Element. Only an instruction's kind tells the two e2m1 apart.
  constexpr std::array<std::string_view, 17> kNames{"f16",  "bf16", "tf32", "f32",  "f64",  "e4m3",
                                                    "e5m2", "e3m2", "e2m3", "e2m1", "e2m1", "s32",
                                                    "s8",   "u8",   "s4",   "u4",   "b1"};
  std::vector<isa::Element> types;
  for (const std::string& modifier : statement.instruction.modifiers) {
    const auto* name = std::ranges::find(kNames, modifier);
    if (name == kNames.end()) continue;
    types.push_back(static_cast<isa::Element>(name - kNames.begin()));
    statement.take(modifier);
  }
  return types;
}

std::vector<bool> take_layouts(Statement& statement) {
  std::vector<bool> layouts;
  for (const std::string& modifier : statement.instruction.modifiers) {
    if (modifier != "row" && modifier != "col") continue;
    layouts.push_back(modifier == "row");
    statement.take(modifier);
  }
  return layouts;
}

isa::Shape take_matrix_shape(Statement& statement, isa::Element type) {
  statement.take("sync");
  statement.take("aligned");
  for (const std::string& modifier : statement.instruction.modifiers) {
    isa::Shape shape;
    if (std::sscanf(modifier.c_str(), "m%3un%3uk%3u", &shape.m, &shape.n, &shape.k) != 3) continue;
    statement.take(fmt::format("m{}n{}k{}", shape.m, shape.n, shape.k));
    if (type != isa::Element::kB1) return shape;
    if (shape.k % 8 == 0) return {shape.m, shape.n, shape.k / 8};
  }
  statement.fail_form();
}

bool is_wmma_shape(isa::Shape shape, isa::Element type) {
  using isa::Element;
  using isa::Shape;
  if (type == Element::kTf32) return shape == Shape{16, 16, 8};
  if (type == Element::kF64) return shape == Shape{8, 8, 4};
  if (type == Element::kS4 || type == Element::kU4) return shape == Shape{8, 8, 32};
  if (type == Element::kB1) return shape == Shape{8, 8, 16};
  return (type == Element::kF16 || type == Element::kBf16 || type == Element::kS8 || type == Element::kU8) &&
         (shape == Shape{16, 16, 16} || shape == Shape{32, 8, 16} || shape == Shape{8, 32, 16});
}

Words read_fragment(Body& body, const ptx::Operand& operand, u32 words, isa::Element type, u32 copies) {
  const isa::OperandType each = register_type(type);
  Words sources;
  for (const ptx::Operand& element : body.elements(operand, copies * words / each.slots()))
    std::ranges::copy(body.read(element, each), std::back_inserter(sources));
  sources.resize(words);
  return sources;
}

Words place_for_fragment(Body& body, const ptx::Operand& operand, u32 words, isa::Element type) {
  const isa::OperandType each = register_type(type);
  Words results;
  for (const ptx::Operand& element : body.elements(operand, words / each.slots()))
    std::ranges::copy(body.place_for(element, each), std::back_inserter(results));
  return results;
}

u32 wmma_copies(const isa::Fragment& factor) {
  return factor.type == isa::Element::kF16 ? 8 / factor.words() : 1;
}

void emit_meeting(Builder& builder) {
  builder.emit(Code::kCollective, Collective{.kind = Collective::Kind::kMatrix}, {},
               {builder.graph.literal(kAllLanes)});
}

void emit_matrix(Builder& builder, Matrix matrix, Words results, Words sources) {
  std::vector<Matrix>& matrices = builder.graph.program.matrices;
  emit_meeting(builder);
  builder.emit({.op = {.code = Code::kMatrix, .detail = static_cast<u32>(matrices.size())},
                .role = matrix.is_wgmma() ? Role::kWgmma : Role::kOther,
                .results = std::move(results),
                .sources = std::move(sources)});
  matrices.push_back(std::move(matrix));
}

}  // namespace warpsan::lower
