// Each limit of ptx/limits.h that errors_test.cpp does not pin, and that usual kernels stay far from them.
#include "ptx/limits.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>
#include <string>

#include "lower/lower.h"
#include "module/fatbin.h"
#include "ptx/parser.h"

namespace warpsan::ptx {
namespace {

const std::string kHeader = ".version 9.0\n.target sm_90\n";

// In each copy `#` is its number, and `^` the next.
std::string repeated(u32 count, std::string_view text) {
  std::string result;
  for (u32 i = 0; i < count; ++i) {
    for (const char c : text) {
      if (c == '#' || c == '^') {
        result += std::to_string(c == '#' ? i : i + 1);
      } else {
        result += c;
      }
    }
  }
  return result;
}

std::string kernel(const std::string& body) {
  return ".entry k() { .reg .pred p; .reg .b32 r<99999>; .reg .b64 d;\n" + body + "\n}\n";
}

// The message, or else what happened instead.
template <typename T>
std::string limit_of(const Result<T>& result) {
  if (result) return "accepted";
  return (result.error().kind == Error::Kind::kLimit ? "" : "not a limit: ") + result.error().message;
}

std::string lowered(const std::string& text, const KernelLimits& limits = {}) {
  const Result<Module> module = parse(kHeader + text);
  if (!module) return limit_of(module);
  return limit_of(lower::lower(*module, *module->find_function("k"), {}, VectorTarget::kPortable, limits));
}

// A fatbin whose one entry is 16 bytes of zstd that claim to hold this much PTX.
std::string fatbin_claiming(u64 bytes) {
  const auto words = std::to_array<u64>(
      {0x0010'0001'BA55'ED50, 80, 0x40'0101'0001, 16, 16, u64{90} << 32, 0, 0x8000, 0, bytes, 0, 0});
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

TEST(Limits, Text) {
  void* pages = mmap(nullptr, kMostTextBytes + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  EXPECT_EQ(limit_of(parse({static_cast<const char*>(pages), kMostTextBytes + 1})),
            "the PTX may take at most 1 GiB");
  munmap(pages, kMostTextBytes + 1);
}

TEST(Limits, CompressedText) {
  EXPECT_EQ(limit_of(module::extract_ptx(fatbin_claiming(kMostTextBytes + 1).data(), "", 90)),
            "the PTX may take at most 1 GiB");
  EXPECT_EQ(limit_of(module::extract_ptx(fatbin_claiming(kMostTextBytes).data(), "", 90)),
            "not a limit: the program's device code is damaged: the PTX does not decompress");
}

TEST(Limits, Nesting) {
  const std::string message = "nested more than 128 levels deep";
  EXPECT_EQ(lowered(kernel(repeated(127, "{") + repeated(127, "}"))), "accepted");
  EXPECT_EQ(lowered(".global .u8 x" + repeated(200, "[1]") + "=" + repeated(200, "{")), message);
  for (const std::string_view opening : {"[", "{", "~", "1?"})
    EXPECT_EQ(lowered(kernel("mov.u32 r0, " + repeated(200, opening))), message);
}

TEST(Limits, Instructions) {
  EXPECT_EQ(lowered(kernel(repeated(kMostInstructions + 1, "ret;"))),
            "a function may have at most 1048576 instructions");
}

TEST(Limits, NamesOfInlinedFunctions) {
  const std::string text = kernel(repeated(20'000, ".loc 1 1 1, function_name name+#, inlined_at 1 2 1\n")) +
                           ".file 1 \"a\" .section .debug_str { name: .b8 " + repeated(70'000, "97,") + "0 }";
  EXPECT_EQ(lowered(text), "the names of inlined functions may take at most 1 GiB");
}

TEST(Limits, Variables) {
  EXPECT_EQ(lowered(".entry k(.param .b8 v[65536]) {}"), "accepted");
  EXPECT_EQ(lowered(".entry k(.param .b8 v[65537]) {}"), "the parameter `v` may take at most 64 KiB");
  EXPECT_EQ(lowered(kernel(".local .b8 v[524288];")), "accepted");
  EXPECT_EQ(lowered(kernel(".local .b8 v[524289];")), "the local variable `v` may take at most 512 KiB");
  EXPECT_EQ(lowered(kernel(".shared .b8 v[1048576]; mov.u32 r0, v;")), "accepted");
  EXPECT_EQ(lowered(kernel(".shared .b8 v[1048577]; mov.u32 r0, v;")),
            "the shared variable `v` may take at most 1 MiB");
}

TEST(Limits, Spaces) {
  const auto message = [](const std::string& what) {
    return "with their padding, a kernel's " + what + " may take at most 16 MiB";
  };
  EXPECT_EQ(lowered(kernel(repeated(33, ".local .b8 v#[524288];"))), message("local variables"));
  EXPECT_EQ(lowered(kernel(repeated(17, ".shared .b8 v#[1048576]; mov.u32 r0, v#;"))),
            message("shared variables"));
  EXPECT_EQ(lowered(".entry k(.param .b8 a, .param .align 0x80000000 .b8 b) {}"), message("parameters"));
}

TEST(Limits, CallDepth) {
  const auto chain = [](u32 depth) {
    return ".func f0() {}" + repeated(depth - 1, ".func f^() { call f#; }") +
           kernel("call f" + std::to_string(depth - 1) + ";");
  };
  EXPECT_EQ(lowered(chain(kDeepestCall)), "accepted");
  EXPECT_EQ(lowered(chain(kDeepestCall + 1)), "calls may be nested at most 512 deep");
}

TEST(Limits, LiveRegisters) {
  EXPECT_EQ(
      lowered(kernel(repeated(kMostLiveRegisters / 4 + 1, "{ .reg .v4 .b32 v; st.global.v4.b32 [d], v; }"))),
      "at most 65535 registers and constants may be live at once");
}

// The real figures take seconds to reach.
TEST(Limits, Kernels) {
  const std::string doubling = ".func f0() { .reg .b32 r; mov.u32 r, 1; }" +
                               repeated(40, ".func f^() { call f#; call f#; }") + kernel("call f40;");
  EXPECT_EQ(lowered(doubling, {.operations = 1000}),
            "with its calls inlined, a kernel may have at most 1000 operations");
  EXPECT_EQ(lowered(doubling, {.registers = 1000}),
            "with its calls inlined, a kernel may have at most 1000 registers");

  const std::string spread = kernel(repeated(100, "@p bra L#; st.u32 [d], r#; L#:"));
  EXPECT_EQ(lowered(spread, {.live_pairs = 20'000}), "accepted");
  EXPECT_EQ(lowered(spread, {.live_pairs = 5000}),
            "the registers that are live in each of a kernel's basic blocks may add up to at most 5000");

  const std::string tangled = kernel("L:" + repeated(1000, "st.u32 [d], #; @p bra L;"));
  EXPECT_EQ(lowered(tangled, {.steps = 1'000'000}),
            "analysing a kernel's branches and loops may take at most 1000000 steps");
}

// Each of these would take several million steps if it were analysed in quadratic time.
TEST(Limits, UsualShapesTakeFewSteps) {
  for (const std::string& body : {
           repeated(1000, "mov.u32 r^, r#; L#: add.u32 r^, r^, 3; setp.lt.u32 p, r^, 9; @p bra L#;"),
           repeated(1000, "L#: ld.u32 r0, [d]; setp.lt.u32 p, r0, 9; @p bra L#;"),
           repeated(1000, "L#: ld.volatile.u32 r#, [d]; setp.eq.u32 p, r#, 0; @p bra L#;"),
           repeated(1000, "ld.u32 r0, [d]; atom.cas.b32 r1, [d], r0, 1;"),
           ".local .b32 v; L:" +
               repeated(1000, "ld.local.u32 r#, [v]; st.local.u32 [v], r#; st.u32 [d], r#;") + "@p bra L;",
       }) {
    EXPECT_EQ(lowered(kernel(body), {.steps = 2'000'000}), "accepted") << body.substr(0, 80);
  }
}

}  // namespace
}  // namespace warpsan::ptx
