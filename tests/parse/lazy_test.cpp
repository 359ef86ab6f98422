// A kernel that is read when it is needed comes out as one that is read at once.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "ptx/linker.h"
#include "ptx/parser.h"

namespace warpsan::ptx {
namespace {

using testing::HasSubstr;

constexpr std::string_view kFirst = R"(.version 9.0
.target sm_90
.global .u32 counter;
.visible .entry first() {
  .loc 1 3 0
  ld.global.u32 _, [counter];
}
.file 1 "first.cu"
)";

constexpr std::string_view kSecond = R"(.version 9.0
.target sm_90
.global .u32 counter;
.visible .entry second() {
  .pragma "}";  // and a } in a comment,
  /* or { in another */
  .loc 1 7 2
  { ld.global.u32 _, [counter]; }
  .loc 2 9 4, function_name name, inlined_at 1 7 2
  ret;
}
.visible .entry broken() {
  ld.global.u32 _, [counter;
}
.file 1 "second.cu"
.file 2 "helper.h"
.section .debug_str { name: .b8 102, 0 }
)";

Module linked() {
  std::vector<Unit> units;
  units.push_back({parse(kFirst, Kernels::kWhenNeeded).value(), 0});
  units.push_back({parse(kSecond, Kernels::kWhenNeeded).value(), 8});
  return link(std::move(units)).value();
}

Function& kernel_named(Module& module, std::string_view name) {
  return *std::ranges::find(module.functions, name, &Function::name);
}

std::string place_of(const Module& module, u32 index) {
  const Location& location = module.locations.at(index);
  const std::string place = fmt::format("{}:{}", module.files.at(location.file), location.line);
  return location.inlined_at == kNone ? place : place + " in " + place_of(module, location.inlined_at);
}

TEST(LazyParsing, KeepsLinesAndTheLinkersNames) {
  Module module = linked();
  Function& second = kernel_named(module, "second");
  EXPECT_TRUE(second.instructions.empty());
  ASSERT_TRUE(read_body(module, second));
  ASSERT_EQ(second.instructions.size(), 2U);
  const Instruction& load = second.instructions[0];
  EXPECT_EQ(load.line, 16U);
  EXPECT_EQ(load.operands.at(1).elements.at(0).name, "counter.1");
  EXPECT_EQ(place_of(module, load.location), "second.cu:7");
  EXPECT_EQ(place_of(module, second.instructions[1].location), "helper.h:9 in second.cu:7");
}

TEST(LazyParsing, ReadsABodyOnlyOnce) {
  Module module = linked();
  Function& first = kernel_named(module, "first");
  ASSERT_TRUE(read_body(module, first));
  const size_t locations = module.locations.size();
  ASSERT_TRUE(read_body(module, first));
  EXPECT_EQ(first.instructions.size(), 1U);
  EXPECT_EQ(module.locations.size(), locations);
}

TEST(LazyParsing, ReportsAMistakeWhenItsKernelIsNeeded) {
  const Error at_once = parse(kSecond).error();
  Module module = linked();
  const Result<void> later = read_body(module, kernel_named(module, "broken"));
  ASSERT_FALSE(later);
  EXPECT_EQ(later.error().message, at_once.message);
  EXPECT_EQ(later.error().line, at_once.line + 8);
}

TEST(LazyParsing, RefusesABodyThatNeverEnds) {
  const Result<Module> module = parse(kFirst.substr(0, kFirst.find('}')), Kernels::kWhenNeeded);
  ASSERT_FALSE(module);
  EXPECT_THAT(module.error().message, HasSubstr("never closed"));
}

}  // namespace
}  // namespace warpsan::ptx
