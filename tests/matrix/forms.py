"""A kernel for each form of the tensor-core instructions."""

import itertools
import random
import re
from collections.abc import Callable, Iterator

from kernel import Kernel, braces, values_of
from values import bits_of

LAYOUTS = ("row", "col")
ALL_LAYOUTS = [f"{a}.{b}" for a in LAYOUTS for b in LAYOUTS]
ROUNDINGS = ("", ".rn", ".rz", ".rm", ".rp")
WMMA_SHAPES = ("m16n16k16", "m32n8k16", "m8n32k16")
FP8_PAIRS = list(itertools.product(("e4m3", "e5m2"), repeat=2))


def sizes_of(shape: str) -> list[int]:
    return [int(size) for size in re.findall(r"\d+", shape)]


def register_count(elements: int, type_name: str) -> int:
    return elements * min(bits_of(type_name), 32) // 1024


def product(spelling: str, shape: str, types: str, copies: int = 1, factor_registers: int = 0) -> Kernel:
    """`types` are those of D, A, B and C."""
    m, n, k = sizes_of(shape)
    d, a, b, c = types.split(".")
    kernel = Kernel(spelling)
    operands = (
        kernel.output(register_count(copies * m * n, d), d),
        kernel.input(factor_registers or register_count(copies * m * k, a), a),
        kernel.input(factor_registers or register_count(copies * k * n, b), b),
        kernel.input(register_count(copies * m * n, c), c, is_accumulator=True),
    )
    kernel.body = [f"{spelling} {', '.join(map(braces, operands))}"]
    return kernel


def mma_forms() -> Iterator[Kernel]:
    def mma(shape: str, types: str, before: str = "", after: str = "") -> Kernel:
        return product(f"mma.sync.aligned.{shape}.row.col{before}.{types}{after}", shape, types)

    for layouts, (d, c) in itertools.product(ALL_LAYOUTS, (("f16", "f16"), ("f32", "f16"), ("f32", "f32"))):
        types = f"{d}.f16.f16.{c}"
        yield product(f"mma.sync.aligned.m8n8k4.{layouts}.{types}", "m8n8k4", types, copies=4)
    for shape in ("m16n8k8", "m16n8k16"):
        yield from (
            mma(shape, types) for types in ("f16.f16.f16.f16", "f32.f16.f16.f32", "f32.bf16.bf16.f32")
        )
    yield from (mma(shape, "f32.tf32.tf32.f32") for shape in ("m16n8k4", "m16n8k8"))
    for shape, rounding in itertools.product(("m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16"), ROUNDINGS):
        yield mma(shape, "f64.f64.f64.f64", after=rounding)
    for shape, (a, b), d in itertools.product(("m16n8k16", "m16n8k32"), FP8_PAIRS, ("f32", "f16")):
        yield mma(shape, f"{d}.{a}.{b}.{d}")
    for bits in (8, 4):
        shapes = (f"m8n8k{128 // bits}", f"m16n8k{128 // bits}", f"m16n8k{256 // bits}")
        for shape, a, b, clamp in itertools.product(shapes, "su", "su", ("", ".satfinite")):
            yield mma(shape, f"s32.{a}{bits}.{b}{bits}.s32", before=clamp)
    for shape, operation in itertools.product(("m8n8k128", "m16n8k128", "m16n8k256"), ("and", "xor")):
        yield mma(shape, "s32.b1.b1.s32", after=f".{operation}.popc")


def metadata(kernel: Kernel, type_name: str, is_ordered: bool) -> str:
    """Each four bits are two different indices. Those of a tf32 are its two halves."""
    if type_name == "tf32":
        return kernel.metadata_input([0b0100, 0b1110])
    pairs = (itertools.combinations if is_ordered else itertools.permutations)(range(4), 2)
    return kernel.metadata_input([second << 2 | first for first, second in pairs])


def sparse_mma(k: int, types: str, is_ordered: bool, selector: int, clamp: str = "") -> Kernel:
    d, a, b, c = types.split(".")
    variant = "sp::ordered_metadata" if is_ordered else "sp"
    spelling = f"mma.{variant}.sync.aligned.m16n8k{k}.row.col{clamp}.{types}"
    kernel = Kernel(f"{spelling} {selector}")
    operands = (
        kernel.output(register_count(16 * 8, d), d),
        kernel.input(register_count(16 * k // 2, a), a),
        kernel.input(register_count(k * 8, b), b),
        kernel.input(register_count(16 * 8, c), c, is_accumulator=True),
    )
    matrices = ", ".join(map(braces, operands))
    kernel.body = [f"{spelling} {matrices}, {metadata(kernel, a, is_ordered)}, {selector}"]
    return kernel


def sparse_mma_forms() -> Iterator[Kernel]:
    for is_ordered in (False, True):
        for types in ("f16.f16.f16.f16", "f32.f16.f16.f32", "f32.bf16.bf16.f32", "f32.tf32.tf32.f32"):
            k = 256 // bits_of(types.split(".")[1])
            yield from (sparse_mma(k, types, is_ordered, selector) for selector in range(4))
            yield from (sparse_mma(2 * k, types, is_ordered, selector) for selector in range(2))
        yield from (sparse_mma(64, f"f32.{a}.{b}.f32", is_ordered, 0) for a, b in FP8_PAIRS)
        for bits, a, b in itertools.product((8, 4), "su", "su"):
            types, clamp = f"s32.{a}{bits}.{b}{bits}.s32", ".satfinite" if is_ordered == (a == b) else ""
            yield sparse_mma(256 // bits, types, is_ordered, int(a == "s"), clamp)
            yield sparse_mma(512 // bits, types, is_ordered, 0, clamp)


def wmma_forms() -> Iterator[Kernel]:
    def wmma(layouts: str, shape: str, types: str, before: str = "", after: str = "") -> Kernel:
        return product(f"wmma.mma.sync.aligned.{layouts}.{shape}{before}.{types}{after}", shape, types)

    for layouts, shape in itertools.product(ALL_LAYOUTS, WMMA_SHAPES):
        for d, c in itertools.product(("f16", "f32"), repeat=2):
            spelling = f"wmma.mma.sync.aligned.{layouts}.{shape}.{d}.{c}"
            yield product(spelling, shape, f"{d}.f16.f16.{c}", factor_registers=8)
        yield wmma(layouts, shape, "f32.bf16.bf16.f32")
        for a, clamp in itertools.product(("s8", "u8"), ("", ".satfinite")):
            yield wmma(layouts, shape, f"s32.{a}.{a}.s32", after=clamp)
    for layouts, rounding in zip(ALL_LAYOUTS, ROUNDINGS[1:], strict=True):
        yield wmma(layouts, "m16n16k8", "f32.tf32.tf32.f32")
        yield wmma(layouts, "m8n8k4", "f64.f64.f64.f64", before=rounding)
    for a, clamp in itertools.product(("s4", "u4"), ("", ".satfinite")):
        yield wmma("row.col", "m8n8k32", f"s32.{a}.{a}.s32", after=clamp)
    for operation in ("and", "xor"):
        yield product(
            f"wmma.mma.{operation}.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32",
            "m8n8k128",
            "s32.b1.b1.s32",
        )


def wmma_transfer(matrix: str, layout: str, shape: str, type_name: str, space: str, padding: int) -> Kernel:
    """`padding` is in bytes. With none, the stride is left out."""
    m, n, k = sizes_of(shape)
    rows, columns = {"a": (m, k), "b": (k, n)}.get(matrix, (m, n))
    lines, length = (rows, columns) if layout == "row" else (columns, rows)
    bits = bits_of(type_name)
    stride = length + 8 * padding // bits
    count = 8 if matrix in "ab" and type_name == "f16" else register_count(rows * columns, type_name)
    verb = "store" if matrix == "d" else "load"
    spelling = f"wmma.{verb}.{matrix}.sync.aligned.{layout}.{shape}{space}.{type_name}"
    kernel = Kernel(spelling + (f" stride {stride}" if padding else ""))
    size = lines * stride * bits // 8
    kernel.add_tile(size, values_of("b16", size))
    address = {".global": "%in", ".shared": "%tile", "": "%address"}[space]
    kernel.body = ["cvt.u64.u32 %address, %tile", "cvta.shared.u64 %address, %address"]
    last = f", {stride}" if padding else ""
    if matrix != "d":
        kernel.body.append(f"{spelling} {braces(kernel.output(count, type_name))}, [{address}]{last}")
        return kernel
    kernel.gives_tile = True
    fragment = braces(kernel.input(count, type_name))
    kernel.body.append(f"{spelling} [{address}], {fragment}{last}")
    if space == ".global":
        moves = (
            "ld.global.v4.b32 {%t0, %t1, %t2, %t3}, [%from]",
            "st.shared.v4.b32 [%at], {%t0, %t1, %t2, %t3}",
        )
        kernel.body += ["bar.sync 0", *kernel.copy_tile("refill", *moves)]
    return kernel


def wmma_transfers() -> Iterator[Kernel]:
    kinds = [(shape, ("f16", "bf16", "s8", "u8"), ("f16", "f32", "s32")) for shape in WMMA_SHAPES]
    kinds += [("m16n16k8", ("tf32",), ("f32",)), ("m8n8k4", ("f64",), ("f64",))]
    kinds += [("m8n8k32", ("s4", "u4"), ("s32",)), ("m8n8k128", ("b1",), ("s32",))]
    places = itertools.cycle([(".global", 32), (".shared", 0), ("", 16), (".shared", 48), (".global", 0)])
    for (shape, factors, sums), matrix, layout in itertools.product(kinds, "abcd", LAYOUTS):
        for type_name in factors if matrix in "ab" else sums:
            if bits_of(type_name) >= 8 or layout == {"a": "row", "b": "col"}[matrix]:
                yield wmma_transfer(matrix, layout, shape, type_name, *next(places))


def row_moves() -> Iterator[Kernel]:
    for opcode, count, order, space in itertools.product(
        ("ldmatrix", "stmatrix"), (1, 2, 4), ("", ".trans"), (".shared", "")
    ):
        kernel = Kernel(
            f"{opcode}.sync.aligned.m8n8.x{count}{order}{space}.b16", gives_tile=opcode == "stmatrix"
        )
        kernel.add_tile(1024, values_of("b16", 1024))
        kernel.body = [
            f"mul.lo.u32 %at, %thread, {kernel.uniform_input(lambda chance: chance.randrange(16, 1024, 32))}",
            "and.b32 %at, %at, 1023",
            "add.u32 %at, %at, %tile",
            "cvt.u64.u32 %address, %at",
            "cvta.shared.u64 %address, %address",
        ]
        place = "[%at]" if space else "[%address]"
        if kernel.gives_tile:
            kernel.body.append(f"{kernel.name} {place}, {braces(kernel.input(count, 'b16'))}")
        else:
            kernel.body.append(f"{kernel.name} {braces(kernel.output(count, 'b16'))}, {place}")
        yield kernel
    kernel = Kernel("movmatrix.sync.aligned.m8n8.trans.b16")
    kernel.body = [f"{kernel.name} {kernel.output(1, 'b16')[0]}, {kernel.input(1, 'b16')[0]}"]
    yield kernel


def operand_tile(kernel: Kernel, rows: int, type_name: str, is_deep: bool = False) -> int:
    """Has room for any descriptor that `descriptor` makes."""
    size = (6144 if is_deep else 3072) + 128 * rows
    return kernel.add_tile(size, values_of(type_name, size))


def descriptor(kernel: Kernel, offset: int, register: str, is_aligned: bool) -> str:
    """Each trial has another start, strides and swizzle; and unless it `is_aligned`, a base offset."""
    step = 64 if is_aligned else 1

    def low_half(chance: random.Random) -> int:
        return chance.randrange(0, 65, step) + offset // 16 | chance.randrange(step, 65, step) << 16

    def high_half(chance: random.Random) -> int:
        return (
            chance.randrange(step, 65, step) | chance.randrange(0, 8, step) << 17 | chance.randrange(4) << 30
        )

    low, high = kernel.uniform_input(low_half), kernel.uniform_input(high_half)
    kernel.body += [
        "shr.u32 %at, %tile, 4",
        f"add.u32 %at, %at, {low}",
        f"mov.b64 {register}, {{%at, {high}}}",
    ]
    return register


def wgmma(
    n: int,
    types: str,
    a_from: str,
    options: str,
    is_aligned: bool = True,
    clamp: str = "",
    selector: str = "",
) -> Kernel:
    """It is sparse if it has a selector."""
    d, a, b = types.split(".")
    k = (512 if selector else 256) // bits_of(a)
    spelling = f"wgmma.mma_async{'.sp' if selector else ''}.sync.aligned.m64n{n}k{k}{clamp}.{types}"
    name = f"{spelling}{'.and.popc' if a == 'b1' else ''}"
    kernel = Kernel(f"{name} {a_from}{selector}{options}{'' if is_aligned else ' unaligned'}", threads=128)
    a_offset = operand_tile(kernel, 64, a) if a_from == "shared" else None
    b_operand = descriptor(kernel, operand_tile(kernel, n, b, bool(selector)), "%w1", is_aligned)
    a_operand = (
        braces(kernel.input(4, a)) if a_offset is None else descriptor(kernel, a_offset, "%w0", is_aligned)
    )
    kernel.outputs = kernel.input(register_count(16 * n, d), d, is_accumulator=True)
    sparsity = f", {metadata(kernel, a, is_ordered=True)}{selector}" if selector else ""
    kernel.body += [
        f"setp.ne.u32 %p, {kernel.uniform_input(lambda chance: chance.randrange(4))}, 0",
        "fence.proxy.async",
        "bar.sync 0",
        "wgmma.fence.sync.aligned",
        f"{name} {braces(kernel.outputs)}, {a_operand}, {b_operand}{sparsity}, %p{options}",
        "wgmma.commit_group.sync.aligned",
        "wgmma.wait_group.sync.aligned 0",
    ]
    return kernel


def wgmma_forms() -> Iterator[Kernel]:
    widths = itertools.cycle((8, 16, 24, 40, 64))
    signs = itertools.cycle((", 1, 1", ", -1, 1", ", 1, 1", ", 1, -1", ", -1, -1", ", 1, 1", ", 1, 1"))
    for types, is_aligned in itertools.product(
        ("f32.f16.f16", "f16.f16.f16", "f32.bf16.bf16"), (True, False)
    ):
        for transposes in (", 0, 0", ", 0, 1", ", 1, 0", ", 1, 1"):
            yield wgmma(next(widths), types, "shared", next(signs) + transposes, is_aligned)
        for transpose in (", 0", ", 1"):
            yield wgmma(next(widths), types, "registers", next(signs) + transpose, is_aligned)
    for n, transpose in itertools.product((128, 200, 256), (0, 1)):
        yield wgmma(n, "f32.f16.f16", "shared", f", 1, 1, 0, {transpose}", is_aligned=False)
    for a_from in ("shared", "registers"):
        yield wgmma(next(widths), "f32.tf32.tf32", a_from, next(signs))
        yield wgmma(next(widths), "f32.tf32.tf32", a_from, next(signs), is_aligned=False)
        for d, (a, b) in itertools.product(("f32", "f16"), FP8_PAIRS):
            yield wgmma(next(widths), f"{d}.{a}.{b}", a_from, next(signs))
        for a, b, clamp in itertools.product(("s8", "u8"), ("s8", "u8"), ("", ".satfinite")):
            yield wgmma(48 if clamp else 24, f"s32.{a}.{b}", a_from, "", clamp=clamp)
        yield wgmma(16, "s32.b1.b1", a_from, "")


def sparse_wgmma_forms() -> Iterator[Kernel]:
    widths = itertools.cycle((8, 16, 24, 40, 64))
    signs = itertools.cycle((", 1, 1", ", -1, 1", ", 1, 1", ", 1, -1", ", -1, -1"))
    selectors = itertools.cycle((", 0", ", 1", ", 1"))
    for types, is_aligned in itertools.product(
        ("f32.f16.f16", "f16.f16.f16", "f32.bf16.bf16"), (True, False)
    ):
        for transposes in (", 0, 0", ", 0, 1", ", 1, 0", ", 1, 1", ", 0", ", 1"):
            a_from = "shared" if transposes.count(",") == 2 else "registers"
            yield wgmma(
                next(widths), types, a_from, next(signs) + transposes, is_aligned, selector=next(selectors)
            )
    for transpose in (0, 1):
        yield wgmma(256, "f32.f16.f16", "registers", f", 1, 1, {transpose}", selector=", 0")
    for a_from in ("shared", "registers"):
        for selector in (", 0", ", 1"):
            yield wgmma(next(widths), "f32.tf32.tf32", a_from, next(signs), selector=selector)
        for d, (a, b) in itertools.product(("f32", "f16"), FP8_PAIRS):
            yield wgmma(next(widths), f"{d}.{a}.{b}", a_from, next(signs), selector=", 0")
        for a, b in itertools.product(("s8", "u8"), repeat=2):
            clamp = ".satfinite" if a == b else ""
            yield wgmma(48 if clamp else 8, f"s32.{a}.{b}", a_from, "", a == "s8", clamp, selector=", 0")


FAMILIES: dict[str, Callable[[], Iterator[Kernel]]] = {
    "mma": mma_forms,
    "wmma": wmma_forms,
    "fragments": wmma_transfers,
    "rows": row_moves,
    "wgmma": wgmma_forms,
    "mma.sp": sparse_mma_forms,
    "wgmma.sp": sparse_wgmma_forms,
}
