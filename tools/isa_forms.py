"""The instruction forms under test, each as a few lines of PTX.

Spellings follow the PTX manual: braces mark what is optional and `|` separates choices. A form reads the
registers a, b, c and e, and writes d. It may also write the predicate p, which flips bit 63 of the result.

The ISA leaves NaN payloads and division by zero open, and there warpsan follows optimised code. With ptxas
at -O0, a GPU gives other NaNs for cvt.f32.f32, cvt.f64.f64 and sums of doubles in shared memory.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tools.isa_operands import FORMATS, KINDS

SOURCES = "abce"
CHOICES = {
    "int": "u16|s16|u32|s32|u64|s64",
    "bits": "b16|b32|b64",
    "rnd": "rn|rz|rm|rp",
    "irnd": "rni|rzi|rmi|rpi",
    "icmp": "eq|ne|lt|le|gt|ge",
    "fcmp": "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan",
    "bool": "and|or|xor",
}
INTEGERS = ("u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64")


@dataclass(frozen=True)
class Form:
    name: str
    ptx: str
    result: str
    sources: tuple[str, ...]

    @property
    def is_approximate(self) -> bool:
        return ".approx" in self.name or self.name.startswith("div.full")


def spellings(pattern: str) -> Iterator[str]:
    fields = [
        [""] * bool(optional) + [dot + choice for choice in CHOICES.get(name, name).split("|")]
        for optional, dot, name in re.findall(r"(\{?)(\.?)([\w|]+)\}?", pattern)
    ]
    return ("".join(parts) for parts in itertools.product(*fields))


def forms(pattern: str, operands: str, ptx: str = "", variant: str = "") -> Iterator[Form]:
    """`operands` gives the kinds of the result and the sources, and `@` in `ptx` is the instruction.

    T stands for the last type in the spelling, D for the one before it, and W for T at twice the width.
    """
    for spelling in spellings(pattern):
        types = [word for word in spelling.split(".") if word in KINDS]
        wide = re.sub(r"\d+", lambda width: str(2 * int(width[0])), types[-1]) if types else ""
        named = dict(zip("TD", reversed(types), strict=False)) | {"W": wide}
        result, *sources = (named.get(word, word) for word in operands.split())
        text = ptx or f"@ d, {', '.join(SOURCES[: len(sources)])};"
        yield Form(spelling + (variant and f"/{variant}"), text.replace("@", spelling), result, (*sources,))


def integer() -> Iterator[Form]:
    yield from forms("add|sub|min|max|div|rem.int", "T T T")
    yield from forms("add|min|max.u16x2|s16x2", "T T T")
    yield from forms("add|sub.sat.s32", "T T T")
    yield from forms("min|max.relu.s32|s16x2", "T T T")
    yield from forms("neg|abs.s16|s32|s64", "T T")
    yield from forms("sad.int", "T T T T")
    yield from forms("mul.lo|hi.int", "T T T")
    yield from forms("mad.lo|hi.int", "T T T T")
    yield from forms("mul.wide.u16|s16|u32|s32", "W T T")
    yield from forms("mad.wide.u16|s16|u32|s32", "W T T W")
    yield from forms("mul24.lo|hi.u32|s32", "T T T")
    yield from forms("mad24.lo|hi.u32|s32", "T T T T")
    yield from forms("mad|mad24.hi.sat.s32", "T T T T")
    yield from forms("dp4a.u32|s32.u32|s32", "b32 b32 b32 b32")
    yield from forms("dp2a.lo|hi.u32|s32.u32|s32", "b32 b32 b32 b32")


def bits() -> Iterator[Form]:
    yield from forms("popc|clz.b32|b64", "u32 T")
    yield from forms("brev.b32|b64", "T T")
    yield from forms("bfind{.shiftamt}.u32|s32|u64|s64", "u32 T")
    yield from forms("fns.b32", "T T lane offset")
    yield from forms("bfe.u32|s32|u64|s64", "T T field field")
    yield from forms("bfi.b32|b64", "T T T field field")
    yield from forms("szext.clamp|wrap.u32|s32", "T T count")
    yield from forms("bmsk.clamp|wrap.b32", "T count count")


def carry() -> Iterator[Form]:
    """Each link is given a flag and asked for its own by instructions of its own direction."""
    types = "u32|s32|u64|s64"
    for name, part, sources in (("add", "", "a, b"), ("sub", "", "a, b"), ("mad", ".lo|hi", "a, b, c")):
        direction = "sub" if name == "sub" else "add"
        operands = "T T T T" if name == "mad" else "T T T"
        flag = SOURCES[len(operands.split()) - 1]
        given = f"selp.b32 t, -1, 0, {flag}; {direction}.cc.u32 t, {1 if direction == 'add' else 0}, t;"
        link = f"@ d, {sources};"
        asked = f"{direction}c.u32 t, 0, 0; setp.ne.u32 p, t, 0;"
        yield from forms(f"{name}{part}.cc.{types}", operands, f"{link} {asked}")
        yield from forms(f"{name}c{part}.cc.{types}", f"{operands} pred", f"{given} {link} {asked}")
        yield from forms(f"{name}c{part}.{types}", f"{operands} pred", f"{given} {link}")
    yield from forms("addc.u32", "T T T T", "sub.cc.u32 t, a, b; @ d, c, t;", "after-sub")
    yield from forms("subc.u32", "T T T T", "add.cc.u32 t, a, b; @ d, c, t;", "after-add")


def logic() -> Iterator[Form]:
    yield from forms("and|or|xor.pred|b16|b32|b64", "T T T")
    yield from forms("not.pred|b16|b32|b64", "T T")
    yield from forms("cnot.bits", "T T")
    for table in (0x00, 0x01, 0x1E, 0x80, 0x96, 0xCA, 0xE8, 0xFF):
        yield from forms("lop3.b32", "T T T T", f"@ d, a, b, c, {table};", f"{table:02x}")
    yield from forms("lop3.and|or.b32", "T T T T pred", "@ d|p, a, b, c, 0x40, e;")
    yield from forms("shl|shr.bits", "T T count")
    yield from forms("shr.int", "T T count")
    yield from forms("shf.l|r.clamp|wrap.b32", "T T T count")
    yield from forms("prmt.b32{.f4e|b4e|rc8|ecl|ecr|rc16}", "T T T T")


def video() -> Iterator[Form]:
    """Selectors are tried on one spelling or two, and the signs in all their combinations."""
    signs, two, three = "u32|s32.u32|s32.u32|s32", "b32 b32 b32", "b32 b32 b32 b32"
    sums = "vadd|vsub|vabsdiff|vmin|vmax"
    yield from forms(f"{sums}.{signs}.sat", two)
    yield from forms(f"{sums}.s32.u32.s32", two, "@ d, a.b2, b.h1;", "parts")
    yield from forms("vadd|vabsdiff.u32|s32.s32.u32.add|min|max", three, "@ d, a.h0, b.b1, c;")
    yield from forms("vadd.u32|s32.u32|s32.u32.min|max", three, variant="whole")
    yield from forms("vsub.u32|s32.s32.s32{.sat}", three, "@ d.b1, a.b0, b.b3, c;", "merge")
    yield from forms("vshl|vshr.u32|s32.u32|s32.u32{.sat}.clamp|wrap", "b32 b32 count")
    yield from forms("vset.u32|s32.u32|s32.icmp", two)
    yield from forms("vmad.u32|s32.u32|s32.u32|s32{.po}{.sat}{.shr7|shr15}", three, "@ d, a.h1, b.h0, c;")
    yield from forms("vmad.s32.s32.s32{.sat}", three, "@ d, -a, b.b0, c;", "minus-product")
    yield from forms("vmad.s32.s32.s32{.sat}", three, "@ d, a, b.b0, -c;", "minus-c")
    for parts, selectors in ((2, "d.h1, a.h02, b.h13"), (4, "d.b310, a.b0527, b.b6134")):
        packed = "|".join(f"{name}{parts}" for name in (*sums.split("|"), "vavrg"))
        yield from forms(f"{packed}.u32|s32.u32|s32.s32{{.sat|add}}", three)
        yield from forms(f"vset{parts}.u32|s32.u32.lt|eq|ge{{.add}}", three)
        yield from forms(f"vadd{parts}.u32.u32.u32{{.add}}", three, f"@ {selectors}, c;", "parts")


def comparison() -> Iterator[Form]:
    for test in ("eq|ne.bits", "icmp.int", "lo|ls|hi|hs.u16|u32|u64", "fcmp{.ftz}.f32|f16", "fcmp.f64|bf16"):
        yield from forms(f"setp.{test}", "pred T T")
    for halves in ("fcmp{.ftz}.f16x2", "fcmp.bf16x2"):
        yield from forms(f"setp.{halves}", "pred T T", "@ d|p, a, b;")
    yield from forms("setp.lt.s16|u32|s64|f32|f64", "pred T T", "@ d|p, a, b;", "both")
    yield from forms("setp.le.bool.s16|u32|s64|f32|f64|f16|bf16", "pred T T pred")
    both = "setp.gt.bool.u16|s32|u64|f32|f64|f16x2|bf16x2"
    yield from forms(both, "pred T T pred", "@ d|p, a, b, !c;", "both")

    for types in (
        "u32|s32|f32|f16|bf16.u16|s16|u32|s32|u64|s64|f32|f64",
        "u16|s16|u32|s32|f16.f16",
        "u16|s16|u32|s32|bf16.bf16",
        "bf16.f16",
        "u32|s32|f16x2.f16x2",
        "u32|s32|bf16x2.bf16x2",
    ):
        yield from forms(f"set.lt.{types}", "D T T")
        yield from forms(f"set.ge.xor.{types}", "D T T pred")
    yield from forms("set.equ|gtu|nan{.ftz}.u32|f32|f16.f32", "D T T")
    yield from forms("set.equ|gtu|nan{.ftz}.u32.f16|f16x2", "D T T")

    selected = "b16|u16|s16|b32|u32|s32|b64|u64|s64|f32|f64"
    yield from forms(f"selp.{selected}", "T T T pred")
    yield from forms(f"slct.{selected}.s32", "D D D T")
    yield from forms(f"slct{{.ftz}}.{selected}.f32", "D D D T")


def floating() -> Iterator[Form]:
    yield from forms("add|sub|mul{.rnd}{.ftz}{.sat}.f32", "T T T")
    yield from forms("add|sub|mul{.rnd}.f64", "T T T")
    yield from forms("fma|mad.rnd{.ftz}{.sat}.f32", "T T T T")
    yield from forms("fma|mad.rnd.f64", "T T T T")
    for ending in ("{.ftz}.f32", ".f64"):
        yield from forms(f"div.rnd{ending}", "T T T")
        yield from forms(f"rcp|sqrt.rnd{ending}", "T T")
        yield from forms(f"abs|neg{ending}", "T T")
    yield from forms("min|max{.ftz}{.NaN}.f32", "T T T")
    yield from forms("min|max{.ftz}{.NaN}.xorsign.abs.f32", "T T T")
    yield from forms("min|max.f64", "T T T")
    yield from forms("copysign.f32|f64", "T T T")
    yield from forms("testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64", "pred T")
    # The addend is the negated product, so all that is left is the product's rounding error.
    for pattern, name in (("fma.rnd", "f32"), ("fma.rnd", "f64"), ("fma.rn", "f16"), ("fma.rn", "bf16")):
        ptx = f"mul.rn.{name} d, a, b; xor.b{KINDS[name].width} d, d, {1 << KINDS[name].width - 1};"
        yield from forms(f"{pattern}.{name}", "T T T", f"{ptx} @ d, a, b, d;", "cancelling")


def underflow() -> Iterator[Form]:
    """Whether .ftz flushes a result depends on how it was rounded."""
    for name, operations, rounding in (("f32", "mul|div", "rnd"), ("f16", "mul", "rn")):
        operands = f"T near_smallest_{name} near_one_{name}"
        ending = f"{rounding}{{.ftz}}.{name}"
        yield from forms(f"{operations}.{ending}", operands, variant="underflow")
        yield from forms(f"fma.{ending}", f"{operands} near_smallest_{name}", variant="underflow")


def literals() -> Iterator[Form]:
    """The other ways to write an operand, and a guard that leaves some lanes alone."""
    for pattern, operands, values in (
        ("add|mul.f32|f64", "T T", ("0.1", "-1.5e3", "0f3DCCCCCD", "0d3FB999999999999A")),
        ("add|min|div.s16|s32|s64", "T T", ("-1", "077", "0b101", "WARP_SZ", "(3<<4|1)")),
        ("shl|shr.bits", "T T", ("0", "15", "32", "64")),
    ):
        for value in values:
            yield from forms(pattern, operands, f"@ d, a, {value};", value)
    for name in ("u16", "u32", "u64", "f32", "f64"):
        ptx = f"mov.{name} d, a; @!c sub.{name} d, a, b;"
        yield Form(f"sub.{name}/guarded", ptx, name, (name, name, "pred"))


def half() -> Iterator[Form]:
    for types, ftz, sat in (("f16|f16x2", "{.ftz}", "{.sat}"), ("bf16|bf16x2", "", "")):
        yield from forms(f"add|sub|mul{{.rn}}{ftz}{sat}.{types}", "T T T")
        yield from forms(f"fma.rn{ftz}{sat}.{types}", "T T T T")
        yield from forms(f"fma.rn{ftz}.relu.{types}", "T T T T")
        yield from forms(f"abs|neg{ftz}.{types}", "T T")
        yield from forms(f"min|max{ftz}{{.NaN}}.{types}", "T T T")
        yield from forms(f"min|max{ftz}{{.NaN}}.xorsign.abs.{types}", "T T T")


def can_overflow(to: str, source: str) -> bool:
    if to[0] == source[0]:
        return int(to[1:]) < int(source[1:])
    return to[0] == "u" or int(to[1:]) <= int(source[1:])


def conversion() -> Iterator[Form]:
    for to, source in itertools.product(INTEGERS, INTEGERS):
        yield from forms(f"cvt{'{.sat}' * can_overflow(to, source)}.{to}.{source}", "D T")
    yield from forms("cvt.u8|s8|u16|s16.u32|s32", "b32 T", variant="wide-register")
    yield from forms("cvt.pack.sat.u16|s16.s32", "b32 s32 s32")
    yield from forms("cvt.pack.sat.u8|s8|u4|s4|u2|s2.s32.b32", "b32 s32 s32 b32")

    for whole, real in itertools.product(INTEGERS, FORMATS):
        if real == "bf16" and whole in ("u8", "s8"):
            continue
        yield from forms(f"cvt.rnd.{real}.{whole}", "D T")
        yield from forms(f"cvt.irnd{'{.ftz}' * (real == 'f32')}.{whole}.{real}", "D T")
    yield from forms("cvt.rn.sat.f16|f32|f64.s16|u32|s64", "D T")
    yield from forms("cvt.rzi.sat.s8|u16|s32|u64.f16|f32|f64", "D T")

    for to, source in itertools.product(FORMATS, FORMATS):
        rounding = "{.irnd}" if to == source else ".rnd" if KINDS[to].width <= KINDS[source].width else ""
        ftz = "{.ftz}" * ("f32" in (to, source))
        sat = "{.sat}" * ("bf16" not in (to, source))
        yield from forms(f"cvt{rounding}{ftz}{sat}.{to}.{source}", "D T")
    yield from forms("cvt.rn|rz.relu{.satfinite}.f16|bf16.f32", "D T")
    yield from forms("cvt.rn|rz.satfinite.f16|bf16.f32", "D T")
    yield from forms("cvt.rn|rz{.relu}{.satfinite}.f16x2|bf16x2.f32", "D T T")
    yield from forms("cvt.rna{.satfinite}.tf32.f32", "D T")
    yield from forms("cvt.rn|rz{.relu}.tf32.f32", "D T")
    yield from forms("cvt.rn.satfinite{.relu}.e4m3x2|e5m2x2.f32", "D T T")
    yield from forms("cvt.rn.satfinite{.relu}.e4m3x2|e5m2x2.f16x2", "D T")
    yield from forms("cvt.rn{.relu}.f16x2.e4m3x2|e5m2x2", "D T")


def approximate() -> Iterator[Form]:
    yield from forms("rcp|sqrt|rsqrt|sin|cos|lg2|ex2.approx{.ftz}.f32", "T T")
    yield from forms("div.approx|full{.ftz}.f32", "T T T")
    yield from forms("tanh.approx.f32|f16|f16x2|bf16|bf16x2", "T T")
    yield from forms("ex2.approx.f16|f16x2", "T T")
    yield from forms("ex2.approx.ftz.bf16|bf16x2", "T T")
    yield from forms("rsqrt.approx{.ftz}.f64", "T T")
    yield from forms("rcp.approx.ftz.f64", "T T")


def on_memory(pattern: str, operands: str, space: str, generic: bool) -> Iterator[Form]:
    """The thread's own word starts as a and ends as d, and p says whether `atom` returned a."""
    address = f"{space}_word"
    for form in forms(pattern.replace("#", "" if generic else f".{space}"), operands, "@"):
        word = f"b{KINDS[form.result].width}"
        access = word if generic else f"{space}.{word}"
        ptx = f"cvta.{space}.u64 {address}, {address};" * generic
        if space == "shared" and form.result.endswith("x2"):
            # Without this detour, ptxas 13.0 loses the upper half of b unless it is run with -O0.
            ptx += f" st.volatile.{access} [word], b; ld.volatile.{access} b, [word];"
        ptx += f" st.{access} [word], a;"
        sources = ", ".join(SOURCES[1 : len(form.sources)])
        if form.name.startswith("atom"):
            ptx += f" {form.ptx} d, [word], {sources}; setp.eq.{word} p, d, a;"
        else:
            ptx += f" {form.ptx} [word], {sources};"
        ptx += f" ld.{access} d, [word];"
        name = form.name + f"/{space}" * generic
        yield Form(name, ptx.replace("[word]", f"[{address}]"), form.result, form.sources)


def atomic() -> Iterator[Form]:
    for space in ("global", "shared"):
        for operation in (
            "and|or|xor.b32|b64",
            "inc|dec.u32",
            "add.u32|s32|u64|f32|f64",
            "min|max.u32|s32|u64|s64",
            "add.noftz.f16|f16x2|bf16|bf16x2",
        ):
            yield from on_memory(f"atom|red#.{operation}", "T T T", space, generic=False)
        yield from on_memory("atom#.exch.b32|b64", "T T T", space, generic=False)
        yield from on_memory("atom#.cas.bits", "T T T T", space, generic=False)
        yield from on_memory("atom#.add.u32|f32|f64", "T T T", space, generic=True)

    for pattern, kind, element, count in (
        ("add.v2.f32", "f32x2", "b32", 2),
        *((f"add|min|max.noftz.v2.{name}", f"{name}x2", "b16", 2) for name in ("f16", "bf16")),
        *((f"add|min|max.noftz.v4.{name}", f"{name}x4", "b16", 4) for name in ("f16", "bf16")),
        *((f"add|min|max.noftz.v2.{name}x2", f"{name}x4", "b32", 2) for name in ("f16", "bf16")),
    ):
        word, vector = f"b{KINDS[kind].width}", "{" + ", ".join(f"v{n}" for n in range(count)) + "}"
        ptx = (
            f".reg .{element} v<4>; st.global.{word} [global_word], a; mov.{word} {vector}, b;"
            f" @ {vector}, [global_word], {vector}; mov.{word} d, {vector}; setp.eq.{word} p, d, a;"
            f" ld.global.{word} d, [global_word];"
        )
        yield from forms(f"atom.global.{pattern}", f"{kind} {kind} {kind}", ptx)

    # Every four lanes share a word. The order of these operations makes no difference to it.
    for space in ("global", "shared"):
        ptx = (
            f"st.{space}.b32 [{space}_word], a; and.b64 {space}_word, {space}_word, -32; bar.warp.sync -1;"
            f" @ d, [{space}_word], b; bar.warp.sync -1; ld.{space}.b32 d, [{space}_word];"
        )
        for operation in ("add|min|max.u32|s32", "and|or|xor.b32"):
            yield from forms(f"atom.{space}.{operation}", "T T T", ptx, "contended")


def wide_atomic() -> Iterator[Form]:
    """Each even lane works on its own word and the next lane's. Two bits of b spoil what a CAS expects."""
    for space, (operation, sources) in itertools.product(
        ("global", "shared"), (("exch", "fresh"), ("cas", "guess, fresh"))
    ):
        word = f"[{space}_word]"
        ptx = (
            f".reg .b128 old, guess, fresh; .reg .b64 x, y, z; st.{space}.b64 {word}, a; bar.warp.sync -1;"
            f" and.b64 z, {space}_word, -16; ld.{space}.v2.b64 {{x, y}}, [z]; bar.warp.sync -1;"
            f" setp.eq.u64 q, z, {space}_word; mov.b128 old, {{x, y}};"
            " and.b64 z, b, 1; xor.b64 z, z, x; and.b64 d, b, 0x4000000000000000; xor.b64 d, d, y;"
            " mov.b128 guess, {z, d}; not.b64 z, c; mov.b128 fresh, {c, z};"
            f" @q atom.{space}.{operation}.b128 old, {word}, {sources}; mov.b128 {{z, d}}, old;"
            " setp.eq.b64 q, z, x; setp.eq.and.b64 p, d, y, q;"
            f" bar.warp.sync -1; ld.{space}.b64 d, {word};"
        )
        yield Form(f"atom.{space}.{operation}.b128", ptx, "b64", ("b64",) * 3)


def collective() -> Iterator[Form]:
    shuffle = "shfl.sync.up|down|bfly|idx.b32"
    yield from forms(shuffle, "T T count segment", "@ d|p, a, b, c, -1;")
    for width, distance in itertools.product((1, 2, 4, 8, 16, 32), (1, 5, 16)):
        for mode, clamp in (("up", 0), ("down|bfly|idx", 31)):
            ptx = f"@ d|p, a, {distance}, {(32 - width) << 8 | clamp}, -1;"
            yield from forms(f"shfl.sync.{mode}.b32", "T T", ptx, f"width-{width}-by-{distance}")

    # Each lane names the group that it is in.
    for variant, group in (("", 0xFFFFFFFF), ("halves", 0x0000FFFF), ("scattered", 0x9249A4C1)):
        mask = (
            f"mov.u32 t, %lanemask_eq; and.b32 t, t, {group}; setp.ne.u32 q, t, 0;"
            f" selp.b32 t, {group}, {group ^ 0xFFFFFFFF}, q;"
        )
        ptx = f"{mask} @ d, a, t;"
        yield from forms("vote.sync.all|any|uni.pred", "pred warp_pred", ptx, variant)
        yield from forms("vote.sync.ballot.b32", "b32 warp_pred", ptx, variant)
        yield from forms("redux.sync.add|min|max.u32|s32", "T warp_b32", ptx, variant)
        yield from forms("redux.sync.and|or|xor.b32", "T warp_b32", ptx, variant)
        for word in ("b32", "b64"):
            yield from forms(f"match.any.sync.{word}", f"b32 warp_{word}", ptx, variant)
            yield from forms(f"match.all.sync.{word}", f"b32 warp_{word}", f"{mask} @ d|p, a, t;", variant)
    yield from forms("vote.sync.ballot.b32", "b32 warp_pred", "@ d, !a, -1;", "negated")


def all_forms() -> list[Form]:
    exact = (integer, bits, carry, logic, video, comparison, floating, underflow, literals, half, conversion)
    result = [form for family in (*exact, approximate, atomic, wide_atomic, collective) for form in family()]
    assert len({form.name for form in result}) == len(result), "two forms have the same name"
    return result
