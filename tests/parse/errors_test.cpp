// Each case is malformed PTX with a ` before the place to blame, and the whole message.
#include <gtest/gtest.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "ptx/parser.h"

namespace warpsan::ptx {
namespace {

struct Case {
  std::string text;
  std::string_view message;
  Error::Kind kind = Error::Kind::kInvalid;
};

constexpr Error::Kind kUnsupported = Error::Kind::kUnsupported;
constexpr Error::Kind kLimit = Error::Kind::kLimit;

void expect_error(std::string text, const Case& expected) {
  SCOPED_TRACE(text);
  const std::size_t mark = text.find('`');
  ASSERT_NE(mark, std::string::npos);
  const std::string before = "\n" + text.substr(0, mark);
  const Result<Module> module = parse(text.erase(mark, 1));
  ASSERT_FALSE(module.has_value());
  EXPECT_EQ(module.error().message, expected.message);
  EXPECT_EQ(module.error().kind, expected.kind);
  EXPECT_EQ(module.error().line, std::ranges::count(before, '\n'));
  EXPECT_EQ(module.error().column, before.size() - before.rfind('\n'));
}

// The text of each case begins on line 3.
void expect_in_module(std::initializer_list<Case> cases) {
  for (const Case& each : cases) expect_error(".version 9.0\n.target sm_90\n" + each.text, each);
}

void expect_in_kernel(std::initializer_list<Case> cases) {
  for (Case each : cases) {
    each.text = ".entry k() {\n.reg .b32 %r<4>;\n" + each.text + "\n}\n";
    expect_in_module({each});
  }
}

TEST(Errors, Header) {
  for (const Case& each : std::initializer_list<Case>{
           {"`", "expected `.version`, found the end of the text"},
           {"`.target sm_90", "expected `.version`, found `.target`"},
           {".version `9", "expected a version such as 9.0, found `9`"},
           {".version 9.0\n`.entry k() {}", "expected `.target`, found `.entry`"},
           {".version 9.0\n.target `90", "expected a target such as sm_90, found `90`"},
           {".version 9.0\n.target `debug", "`.target` names no architecture such as sm_90"},
           {".version 9.0\n.target sm_90, `map_f64_to_f32",
            "the target option `map_f64_to_f32` is not supported", kUnsupported},
       }) {
    expect_error(each.text, each);
  }
  expect_in_module({
      {".address_size `32", "32-bit addresses are not supported", kUnsupported},
      {".address_size `48", "an address size is 32 or 64"},
  });
}

TEST(Errors, Characters) {
  expect_in_module({
      {"`#include <a>", "unexpected character `#`"},
      {"`\xC3\xA9", "unexpected byte 0xc3"},
      {"\n  `/* one\ntwo", "this comment is never closed"},
      {".file 1 `\"a.cu\n\"", "this string is never closed"},
      {".file 1 `\"a.cu\\", "this string is never closed"},
  });
}

TEST(Errors, PositionsCountCommentsAndCarriageReturns) {
  expect_in_module({
      {"/* one\n two */ // three\n\t`#", "unexpected character `#`"},
      {"\r\n\r\n `#", "unexpected character `#`"},
      {".section .debug_info {\n.b8 1 // }\n}\n`#", "unexpected character `#`"},
  });
}

TEST(Errors, Numbers) {
  expect_in_kernel({
      {"mov.b32 %r1, `0f3F80;", "`0f3F80` needs exactly 8 hexadecimal digits"},
      {"mov.b32 %r1, `0d3FF00000;", "`0d3FF00000` needs exactly 16 hexadecimal digits"},
      {"mov.b32 %r1, `089;", "malformed number `089`"},
      {"mov.b32 %r1, `0x;", "malformed number `0x`"},
      {"mov.b32 %r1, `12ab;", "malformed number `12ab`"},
      {"mov.b32 %r1, `1e+;", "malformed number `1e+`"},
      {"mov.b32 %r1, `18446744073709551616;", "the number `18446744073709551616` is out of range"},
  });
}

TEST(Errors, Expressions) {
  expect_in_kernel({
      {"mov.b32 %r1, 1 `/ 0;", "division by zero"},
      {"mov.b32 %r1, 1 `% (2 - 2);", "division by zero"},
      {"mov.b32 %r1, 1.5 `<< 1;", "`<<` needs integer operands"},
      {"mov.b32 %r1, `~1.5;", "`~` needs integer operands"},
      {"mov.b32 %r1, (`.s64) 1.5;", "`.s64` needs integer operands"},
      {"mov.b32 %r1, 1.5 `? 1 : 2;", "`?` needs an integer condition"},
      {"mov.b32 %r1, (1 + 2`;", "expected `)`, found `;`"},
      {"mov.b32 %r1, 1 + `;", "expected a value, found `;`"},
  });
}

TEST(Errors, Instructions) {
  expect_in_kernel({
      {"add.s32 %r1, %r2, `;", "expected an operand, found `;`"},
      {"add.s32 %r1, %r2 `%r3;", "expected `,` or `;`, found `%r3`"},
      {"mov.b32 %r1, %r2\n`ret;", "expected `,` or `;`, found `ret`"},
      {"ld.u32 %r1, [%r2`;", "expected `]`, found `;`"},
      {"mov.b64 {%r1, %r2`;", "expected `}`, found `;`"},
      {"mov.b32 %r1, %r2+4`;", "a register can take an offset only within `[ ]`"},
      {"@`%p1 ret;", "`%p1` is not a declared register"},
      {"@%r1 `;", "expected an opcode, found `;`"},
      {"`42;", "expected an instruction, a label or a declaration, found `42`"},
      {"ld.u32 %r1, table`[1];", "array elements as operands are not supported; write `[name+offset]`",
       kUnsupported},
  });
}

TEST(Errors, Scopes) {
  expect_in_kernel({
      {".reg .b32 a, `a;", "`a` is already declared in this scope"},
      {".reg .b32 `%r3;", "`%r3` is already declared in this scope"},
      {".reg .b64 `%r<2>;", "`%r` is already declared in this scope"},
      {"again: ret;\n`again: ret;", "`again` is already declared in this scope"},
      {"{ .reg .pred p; }\n@`p ret;", "`p` is not a declared register"},
      {"@`%r4 ret;", "`%r4` is not a declared register"},
      {"{ inner: ret; }\nlist: .branchtargets `inner;", "there is no label `inner`"},
  });
}

TEST(Errors, Functions) {
  expect_in_module({
      {".entry k() `{\n{ ret; }\n", "this `{` is never closed"},
      {".entry `() {}", "expected a function's name, found `(`"},
      {".entry k(`.u32 n) {}", "expected `.param` or `.reg`, found `.u32`"},
      {".entry k() `ret;", "expected `{` or `;`, found `ret`"},
      {".entry k() .maxntid 32, `0 {}", "this size is out of range"},
      {".entry k() .maxntid `4294967296 {}", "`4294967296` is too large for a size"},
      {".func f() {}\n.func `f() {}", "`f` is already defined on line 3"},
      {".global .u32 f;\n.func `f() {}", "`f` is already defined on line 3"},
      {".func f();\n.alias g, `f;", "`f` is not a function defined in this module"},
      {"`ret;", "expected a function, a variable or a directive, found `ret`"},
  });
}

TEST(Errors, Declarations) {
  expect_in_module({
      {".global `x;", "expected a type, found `x`"},
      {".global `.u24 x;", "unknown type `.u24`"},
      {".global .u32 `.f32 x;", "a declaration has only one type"},
      {".global `.pred x;", "only a register can be a predicate"},
      {".global .align `3 .u32 x;", "an alignment must be a power of two"},
      {".global .u32 x[2][`];", "only the first dimension may be left open"},
      {".global .u32 x[`1.5];", "expected an integer, found a floating-point value"},
      {"\n.global .u32 x;\n.const .u32 `x;", "`x` is already defined on line 4"},
      {"`.reg .u32 x;", "`.reg` variables belong inside a function"},
      {".global .u32 x`<4>;", "ranges of names are supported only for registers", kUnsupported},
      {".global `.texref t;", "texture and surface references (`.texref`) are not supported", kUnsupported},
      {".global .attribute(`.unified(1, 2)) .u32 x;", "the attribute `.unified` is not supported",
       kUnsupported},
  });
}

TEST(Errors, Initialisers) {
  expect_in_module({
      {".shared .u32 x `= 1;", "only `.global` and `.const` variables can have an initialiser"},
      {".global .u32 x[2] = {1, 2, `3};", "too many initialisers: there is room for 2"},
      {".global .u32 x[2][1] = {{1}, {2, `3}};", "too many initialisers: there is room for 1"},
      {".global .u32 x[2] = `1;", "expected `{`, found `1`"},
      {".global .u16 x = `1.5;", "a floating-point value cannot initialise 16 bits"},
      {".global .u16 x = `y;", "an address needs an integer type of 32 or 64 bits, or a byte mask"},
      {".global .u8 x = `0xFF0(y);", "the mask `0xFF0` does not select one byte"},
  });
}

TEST(Errors, LineTables) {
  expect_in_kernel({
      {".loc `7 1 1\nret;", "no `.file` declares file 7"},
      {".loc 1 2 `ret;", "expected a column number, found `ret`"},
      {".loc 1 2 3, `inlined_at 1 1 1", "expected `function_name`, found `inlined_at`"},
      {".file 1 \"a.cu\"\n.loc 1 2 3, function_name `name, inlined_at 1 1 1",
       "`name` is not a label in `.debug_str`"},
  });
  expect_in_module({
      {".file 1 \"a.cu\"\n.file `1 \"b.cu\"", "file 1 is already declared with another name"},
      {".section .debug_info `{ .b8 1", "this `{` is never closed"},
      {".section .debug_str { `.b32 1 }", "expected a label, `.b8` or `}`, found `.b32`"},
      {".file 1 \"a.cu\"\n.loc 1 2 3, function_name `name+2, inlined_at 1 1 1\n"
       ".section .debug_str { name: .b8 102, 0 }",
       "this function name lies outside `.debug_str`"},
  });
}

TEST(Errors, Limits) {
  expect_in_module({
      {".global .u64 `x[1 << 20][1 << 20];", "a variable may take at most 1 TiB", kLimit},
      {".global .u8 x[2][1 << 30] = {{1}, {2`}};", "a module's initialisers may take at most 512 MiB",
       kLimit},
      {".entry k() " + std::string(128, '{') + "`{", "nested more than 128 levels deep", kLimit},
      {".global .u32 x = " + std::string(128, '(') + "`(", "nested more than 128 levels deep", kLimit},
  });
}

}  // namespace
}  // namespace warpsan::ptx
