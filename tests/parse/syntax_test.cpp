// What the parser makes of valid PTX: operands, nested scopes, initialisers and `.loc` chains.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "ptx/parser.h"

namespace warpsan::ptx {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using Kind = Operand::Kind;

Module module_of(const std::string& text) {
  Result<Module> module = parse(".version 9.0\n.target sm_90a\n.address_size 64\n" + text);
  if (!module) throw std::runtime_error(module.error().message);
  return std::move(*module);
}

Function kernel_of(const std::string& body) { return module_of(".entry k() {" + body + "}").functions.at(0); }
Variable variable_of(const std::string& text) { return module_of(text).variables.at(0); }

u64 value_of(const std::string& expression) {
  return kernel_of("op " + expression + ";").instructions.at(0).operands.at(0).value;
}

// The index in the first operand of each instruction, which must be of the given kind.
std::vector<u32> first_indices(const Function& function, Kind kind) {
  std::vector<u32> indices;
  for (const Instruction& instruction : function.instructions) {
    EXPECT_EQ(instruction.operands.at(0).kind, kind) << instruction.text;
    indices.push_back(instruction.operands.at(0).index);
  }
  return indices;
}

// Two files, and two labels to name in a `.loc`: `outer` for the function e, and `inner` for fg.
Module with_line_table(const std::string& functions) {
  return module_of(functions + R"(
      .file 1 "src/./a.cu"
      .file 2 "b.h", 0, 0
      .section .debug_str { outer: .b8 101, 0
                            inner: .b8 102, 103, 0 })");
}

// Each instruction's chain, from the innermost link outwards.
std::vector<std::string> chains_of(const Module& module, std::size_t function = 0) {
  std::vector<std::string> chains;
  for (const Instruction& instruction : module.functions.at(function).instructions) {
    std::string chain;
    for (u32 link = instruction.location; link != kNone; link = module.locations.at(link).inlined_at) {
      const Location& location = module.locations.at(link);
      chain += fmt::format("{}:{}:{}", module.files.at(location.file), location.line, location.column);
      if (!location.function.empty()) chain += fmt::format(" in {} from ", location.function);
    }
    chains.push_back(chain);
  }
  return chains;
}

TEST(Modules, KeepTheirVersionAndTarget) {
  const Module module = module_of("");
  EXPECT_EQ(module.version, 90);
  EXPECT_EQ(module.target, 90);
}

TEST(Modules, ReplaceDeclarationsByDefinitions) {
  const Module module = module_of(R"(
      .extern .func f(); .visible .func f() { ret; } .func f();
      .extern .global .u32 x[]; .weak .global .u32 x[3];)");
  ASSERT_EQ(module.functions.size(), 1);
  EXPECT_TRUE(module.functions[0].has_body);
  EXPECT_EQ(module.functions[0].linkage, Linkage::kVisible);
  ASSERT_EQ(module.variables.size(), 1);
  EXPECT_EQ(module.variables[0].size, 12);
  EXPECT_EQ(module.variables[0].linkage, Linkage::kWeak);
}

TEST(Modules, FollowAliases) {
  const Module module =
      module_of(".func f() { ret; } .func g(); .alias g, f; .global .u64 p = g; .entry k() { call g; }");
  EXPECT_EQ(module.variables.at(0).relocations.at(0).symbol, "f");
  EXPECT_EQ(module.functions.back().instructions.at(0).operands.at(0).name, "f");
}

TEST(Instructions, KeepWhatWasWritten) {
  const Function kernel = kernel_of(
      ".reg .pred p; .reg .b64 a; .reg .f32 f<2>;\n"
      "  @!p ld.global.L2::128B.v2.f32\t{f1, _}, /* base */\n [a+-8];");
  const Instruction& load = kernel.instructions.at(0);
  EXPECT_EQ(load.opcode, "ld");
  EXPECT_THAT(load.modifiers, ElementsAre("global", "L2::128B", "v2", "f32"));
  EXPECT_TRUE(load.guard.value_or(Operand{}).negated);
  EXPECT_EQ(load.line, 5);
  EXPECT_EQ(load.column, 3);
  EXPECT_EQ(load.text, "@!p ld.global.L2::128B.v2.f32 {f1, _}, [a+-8]");
  EXPECT_EQ(load.operands.at(0).elements.at(1).kind, Kind::kSink);
  EXPECT_EQ(load.operands.at(1).kind, Kind::kAddress);
  EXPECT_EQ(static_cast<s64>(load.operands.at(1).value), -8);
}

TEST(Constants, HaveEveryBase) {
  EXPECT_EQ(value_of("0x1e"), 30);
  EXPECT_EQ(value_of("017"), 15);
  EXPECT_EQ(value_of("0b101U"), 5);
  EXPECT_EQ(value_of("-0f3F800000"), 0xbf800000);
  EXPECT_EQ(value_of("1.5e+0"), 0x3ff8000000000000);
  EXPECT_EQ(value_of(".5"), 0x3fe0000000000000);
}

// PTX ISA, "Integer Constant Expression Evaluation".
TEST(Constants, FollowTheRulesOfPtx) {
  EXPECT_EQ(value_of("1 + 2 * 3 << 1"), 14);
  EXPECT_EQ(value_of("10 - 3 - 2"), 5);
  EXPECT_EQ(value_of("WARP_SZ / 2"), 16);
  EXPECT_EQ(value_of("0 ? 1 : 0 ? 2 : 3"), 3);
  EXPECT_EQ(value_of("-1 < 0"), 1);
  EXPECT_EQ(value_of("-1 < 0U"), 0);
  EXPECT_EQ(value_of("-1 % 10"), 5);
  EXPECT_EQ(value_of("-1 >> 63"), ~u64{0});
  EXPECT_EQ(value_of("(.u64) -1 >> 63"), 1);
}

// The expected values are what ptxas 13.0 puts into an initialised variable.
TEST(Constants, HaveTheSignsThatPtxasGivesThem) {
  EXPECT_EQ(value_of("(-1 & -1) < 0"), 1);
  EXPECT_EQ(value_of("(-1 | 0) < 0"), 1);
  EXPECT_EQ(value_of("(-1 ^ 0) < 0"), 1);
  EXPECT_EQ(value_of("(-1 | 0U) < 0"), 0);
  EXPECT_EQ(value_of("~0 < 0"), 0);
  EXPECT_EQ(value_of("-1 % -5 - 9 < 0"), 0);
  EXPECT_EQ(value_of("(1 ? -1 : 0U) < 0"), 1);
  EXPECT_EQ(value_of("-1 << 1U < 0"), 1);
}

TEST(Scopes, ShadowARegisterUntilTheyClose) {
  const Function kernel = kernel_of(".reg .b32 t; op t; { op t; .reg .b64 t; op t; { op t; } } op t;");
  EXPECT_THAT(first_indices(kernel, Kind::kRegister), ElementsAre(0, 0, 1, 1, 0));
  EXPECT_THAT(kernel.registers, ElementsAre(FieldsAre("t", 32, 1), FieldsAre("t", 64, 1)));
}

TEST(Scopes, KeepTheVariablesOfSiblingsApart) {
  const Function kernel = kernel_of("{ .param .b32 x; op x; } { .param .b8 x[12]; op x; }");
  EXPECT_THAT(first_indices(kernel, Kind::kVariable), ElementsAre(0, 1));
  EXPECT_EQ(kernel.variables.at(1).size, 12);
}

TEST(Scopes, PreferAnInnerLabelThatIsDeclaredLater) {
  const Function kernel = kernel_of("top: bra top; { bra top; bra end; top: } { bra top; } end:");
  EXPECT_THAT(first_indices(kernel, Kind::kLabel), ElementsAre(0, 1, 2, 0));
  EXPECT_EQ(kernel.labels.at(1).instruction, 3);
  EXPECT_EQ(kernel.labels.at(2).instruction, 4);
}

TEST(Scopes, HideTheirLabelsFromOutside) {
  EXPECT_EQ(kernel_of("{ inner: } bra inner;").instructions.at(0).operands.at(0).kind, Kind::kName);
}

TEST(Scopes, ResolveBranchTargets) {
  const Function kernel = kernel_of("first: { list: .branchtargets last, first; } last:");
  EXPECT_THAT(kernel.labels.at(1).targets, ElementsAre(2, 0));
}

TEST(Scopes, ListOnlyTheUsedRegistersOfARange) {
  const Function kernel = kernel_of(".reg .b32 %r<100>; .reg .pred %p<2>; op %r99, %p0, %r99, %r100;");
  EXPECT_THAT(kernel.registers, ElementsAre(FieldsAre("%r99", 32, 1), FieldsAre("%p0", 1, 1)));
  EXPECT_EQ(kernel.instructions.at(0).operands.at(3).kind, Kind::kName);
}

TEST(Initialisers, AreLittleEndianAndCutToTheType) {
  EXPECT_THAT(variable_of(".global .s16 x[] = {0x1234, -2};").initial, ElementsAre(0x34, 0x12, 0xfe, 0xff));
}

TEST(Initialisers, ConvertFloats) {
  EXPECT_THAT(variable_of(".const .f32 x[] = {0.1, 0f7F800001};").initial,
              ElementsAre(0xcd, 0xcc, 0xcc, 0x3d, 0x01, 0x00, 0x80, 0x7f));
  EXPECT_THAT(variable_of(".const .f64 x = -2.0;").initial, ElementsAre(0, 0, 0, 0, 0, 0, 0, 0xc0));
}

TEST(Initialisers, KeepTheBitsOfASingleInADouble) {
  EXPECT_THAT(variable_of(".const .f64 x = 0f3DCCCCCD;").initial,
              ElementsAre(0xcd, 0xcc, 0xcc, 0x3d, 0, 0, 0, 0));
}

TEST(Initialisers, PadShortRowsAndSizeAnOpenArray) {
  const Variable variable = variable_of(".global .u8 x[][3] = {{1}, {}, {2, 3}};");
  EXPECT_EQ(variable.size, 9);
  EXPECT_THAT(variable.initial, ElementsAre(1, 0, 0, 0, 0, 0, 2, 3));
}

TEST(Initialisers, TreatAVectorAsTheLastDimension) {
  const Variable variable = variable_of(".global .v2 .u8 x[2] = {{1, 2}, {3, 4}};");
  EXPECT_EQ(variable.alignment, 2);
  EXPECT_THAT(variable.initial, ElementsAre(1, 2, 3, 4));
}

TEST(Initialisers, LeaveAddressesToTheLoader) {
  EXPECT_THAT(variable_of(".global .u64 x[] = {y, 7, generic(z)+16};").relocations,
              ElementsAre(FieldsAre(0, 8, 0, "y", 0), FieldsAre(16, 8, 0, "z", 16)));
}

TEST(Initialisers, SelectBytesWithMasks) {
  const Variable variable = variable_of(".global .u8 x[] = {0xFF00(0x1234), 0xFF0000(generic(y)+4)};");
  EXPECT_THAT(variable.initial, ElementsAre(0x12, 0));
  EXPECT_THAT(variable.relocations, ElementsAre(FieldsAre(1, 1, 2, "y", 4)));
}

TEST(Locations, HoldUntilTheNextOrTheFunctionsEnd) {
  const Module module =
      with_line_table(".func f() { op; .loc 1 5 3 op; { op; } .loc 2 6 1 op; } .func g() { op; }");
  EXPECT_THAT(chains_of(module), ElementsAre("", "src/a.cu:5:3", "src/a.cu:5:3", "b.h:6:1"));
  EXPECT_THAT(chains_of(module, 1), ElementsAre(""));
}

TEST(Locations, IgnoreLineZero) {
  EXPECT_THAT(chains_of(with_line_table(".func f() { .loc 1 5 3 .loc 1 0 3 op; }")),
              ElementsAre("src/a.cu:5:3"));
}

TEST(Locations, ChainThroughTheLatestCallAtAPosition) {
  const Module module = with_line_table(R"(.func f() {
      .loc 1 10 1
      .loc 2 20 2, function_name outer, inlined_at 1 10 1
      .loc 2 30 3, function_name inner, inlined_at 2 20 2
      op;
      .loc 1 11 1
      .loc 2 20 2, function_name outer, inlined_at 1 11 1
      .loc 2 30 3, function_name inner, inlined_at 2 20 2
      op;
      .loc 2 31 3, function_name inner, inlined_at 2 20 2
      op; })");
  EXPECT_THAT(chains_of(module), ElementsAre("b.h:30:3 in fg from b.h:20:2 in e from src/a.cu:10:1",
                                             "b.h:30:3 in fg from b.h:20:2 in e from src/a.cu:11:1",
                                             "b.h:31:3 in fg from b.h:20:2 in e from src/a.cu:11:1"));
}

TEST(Locations, DoNotChainIntoAnotherFunction) {
  const Module module = with_line_table(R"(
      .func f() { .loc 2 20 2, function_name outer, inlined_at 1 10 1 op; }
      .func g() { .loc 2 30 3, function_name .debug_str+3, inlined_at 2 20 2 op; })");
  EXPECT_THAT(chains_of(module, 0), ElementsAre("b.h:20:2 in e from src/a.cu:10:1"));
  EXPECT_THAT(chains_of(module, 1), ElementsAre("b.h:30:3 in g from b.h:20:2"));
}

TEST(Locations, ShareOneEntryWhenEqual) {
  const Module module = module_of(R"(
      .file 1 "src/a.cu" .file 2 "src" "lib/../a.cu"
      .func f() { .loc 1 5 3 op; .loc 2 5 3 op; })");
  EXPECT_THAT(module.files, ElementsAre("src/a.cu"));
  EXPECT_EQ(module.locations.size(), 1);
  EXPECT_THAT(chains_of(module), ElementsAre("src/a.cu:5:3", "src/a.cu:5:3"));
}

}  // namespace
}  // namespace warpsan::ptx
