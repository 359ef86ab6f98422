"""The operands of the instruction tests: each type's edge values, then seeded random ones."""

import itertools
import math
import random
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

CASES = 4096
WARP = 32


@dataclass(frozen=True)
class Format:
    """A binary floating-point format."""

    exponent_bits: int
    fraction_bits: int

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def infinity(self) -> int:
        return (2 * self.bias + 1) << self.fraction_bits

    def power(self, exponent: int) -> int:
        """The bits of 2**exponent, held between zero and infinity."""
        if exponent > -self.bias:
            return min((exponent + self.bias) << self.fraction_bits, self.infinity)
        return 1 << self.fraction_bits >> (1 - self.bias - exponent)

    def value(self, bits: int) -> float:
        sign, size = divmod(bits, 1 << self.width - 1)
        if size >= self.infinity:
            result = math.inf if size == self.infinity else math.nan
        else:
            exponent = max(size >> self.fraction_bits, 1)
            significand = size - ((exponent - 1) << self.fraction_bits)
            result = math.ldexp(significand, exponent - self.bias - self.fraction_bits)
        return -result if sign else result


FORMATS = {"f16": Format(5, 10), "bf16": Format(8, 7), "f32": Format(8, 23), "f64": Format(11, 52)}


@dataclass(frozen=True)
class Kind:
    """What an operand holds. A width of one is a predicate."""

    width: int
    edges: Sequence[int]
    draw: Callable[[random.Random], int]
    thresholds: Sequence[int] = ()  # more edges, too many to try in pairs
    repeats: bool = False  # whether the lanes of a warp often hold the same value


def patterned(source: random.Random, width: int) -> int:
    """Random bits that often end in a run of zeros or ones, as ties and long carries need."""
    bits, run = source.getrandbits(width), (1 << below(source, width + 1)) - 1
    return (bits, bits, bits & ~run, bits | run)[source.getrandbits(2)]


def below(source: random.Random, limit: int) -> int:
    """Python's `randrange` has changed between versions; its stream of bits has not."""
    return source.getrandbits(64) % limit


def pick(source: random.Random, values: Sequence[int]) -> int:
    return values[below(source, len(values))]


def integers(width: int) -> Kind:
    modulus = 1 << width
    powers = [1 << n for n in (7, 8, 15, 16, 23, 24, 31, 32, 63) if n < width]
    edges = [0, 1, 2, 3, -2, modulus // 3, *(v for p in powers for v in (p - 1, p, -p, -p - 1)), -1]
    near = [s * ((1 << n) + d) for n in range(width) for d in (-1, 0, 1) for s in (1, -1)]

    def draw(source: random.Random) -> int:
        size = patterned(source, width) >> source.getrandbits(1) * below(source, width)
        return (-size if source.getrandbits(1) else size) % modulus

    return Kind(width, sorted({v % modulus for v in edges}), draw, [v % modulus for v in near])


def floats(form: Format) -> Kind:
    sign, one, normal = 1 << form.width - 1, form.power(0), 1 << form.fraction_bits
    sizes = [0, 1, normal - 1, normal, normal + 1, form.power(-form.fraction_bits - 1), form.power(-1)]
    sizes += [one - 2, one - 1, one, one + 1, one + normal // 2, form.power(1), form.power(1) + normal // 4]
    sizes += [form.power(form.bias), form.infinity - 1, form.infinity]
    sizes += [form.infinity + 1, form.infinity + normal // 2 + 5, sign - 1]
    # The limits of each integer type, and the ends of each narrower format's ranges.
    limits = (-150, -149, -134, -133, -127, -126, -25, -24, -17, -16, -15, -14, -10, -9, -6, 0)
    limits_above = (7, 8, 9, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 126, 127, 128)
    steps = [0, 1, -1, *(-(normal >> n) + d for n in (3, 4, 8, 11, 24) for d in (-1, 0, 1))]
    near = [(form.power(n) + step) % sign for n in (*limits, *limits_above) for step in steps]

    def draw(source: random.Random) -> int:
        spread = min(pick(source, (2, 8, 30, 70, 160, 1024)), form.bias)
        exponent = form.bias - spread + below(source, 2 * spread + 1)
        return source.getrandbits(1) * sign | exponent * normal | patterned(source, form.fraction_bits)

    def signed(values: Sequence[int]) -> list[int]:
        return [size | s for size in values for s in (0, sign)]

    return Kind(form.width, signed(sizes), draw, signed(near))


def pairs(half: Kind) -> Kind:
    def joined(values: Sequence[int]) -> list[int]:
        return [low | values[(index + 7) % len(values)] << half.width for index, low in enumerate(values)]

    return Kind(
        2 * half.width,
        joined(half.edges),
        lambda source: half.draw(source) | half.draw(source) << half.width,
        joined(half.thresholds),
    )


def one_of(values: Sequence[int], width: int = 32, repeats: bool = False) -> Kind:
    return Kind(width, values, lambda source: pick(source, values), repeats=repeats)


def all_kinds() -> dict[str, Kind]:
    kinds = {f"{letter}{width}": integers(width) for letter in "bsu" for width in (16, 32, 64)}
    kinds |= {name: floats(form) for name, form in FORMATS.items()}
    kinds |= {f"{name}x2": pairs(kinds[name]) for name in ("u16", "s16", "f16", "bf16", "f32")}
    kinds |= {f"{name}x4": pairs(kinds[f"{name}x2"]) for name in ("f16", "bf16")}
    kinds |= {"u8": kinds["b16"], "s8": kinds["b16"], "tf32": kinds["b32"], "pred": one_of((0, 1), 1)}
    bytes_twice = Kind(16, [n | (255 - n) << 8 for n in range(256)], lambda source: source.getrandbits(16))
    kinds |= {"e4m3x2": bytes_twice, "e5m2x2": bytes_twice}

    # Operands whose product or quotient, with a small addend, is within a few units of the smallest normal.
    for name in ("f16", "f32"):
        form = FORMATS[name]
        sign, normal = 1 << form.width - 1, 1 << form.fraction_bits
        for label, sizes in (
            ("near_one", range(form.power(0) - 8, form.power(0) + 5)),
            ("near_smallest", (0, *range(normal, normal + 6), *range(2 * normal - 3, 2 * normal + 3))),
        ):
            kinds[f"{label}_{name}"] = one_of([size | s for size in sizes for s in (0, sign)], form.width)

    counts = (0, 1, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 255)
    kinds["field"] = Kind(32, counts, lambda source: below(source, 70))
    kinds["count"] = Kind(32, (*counts, 256, 257, 1 << 16, 1 << 31, (1 << 32) - 1), kinds["field"].draw)
    kinds["lane"] = one_of(range(WARP))
    kinds["offset"] = one_of([n % (1 << 32) for n in range(-33, 34)])
    # The last operand of a shuffle: CUDA's widths, then any mask and clamp.
    segments = [(WARP - width) << 8 | clamp for width in (1, 2, 4, 8, 16, 32) for clamp in (0, 31)]
    kinds["segment"] = Kind(32, segments, lambda source: source.getrandbits(13) & 0x1F1F)
    for name in ("pred", "b32", "b64"):
        kinds[f"warp_{name}"] = Kind(kinds[name].width, kinds[name].edges, kinds[name].draw, repeats=True)
    return kinds


KINDS = all_kinds()


def repeating_column(source: random.Random, kind: Kind) -> list[int]:
    column: list[int] = []
    while len(column) < CASES:
        pool = [pick(source, kind.edges), *(kind.draw(source) for _ in range(pick(source, (0, 1, 3, 31))))]
        column += [pick(source, pool) for _ in range(WARP)]
    return column


@cache
def cases_for(names: tuple[str, ...]) -> list[tuple[int, ...]]:
    """CASES rows of operands. The first two operands meet in every pair of their edge values."""
    kinds = [KINDS[name] for name in names]
    source = random.Random(int.from_bytes(" ".join(names).encode(), "little"))
    if kinds[0].repeats:
        return list(zip(*(repeating_column(source, kind) for kind in kinds), strict=True))
    rows = [
        (*leading, *(pick(source, kind.edges) for kind in kinds[2:]))
        for leading in itertools.product(*(kind.edges for kind in kinds[:2]))
    ]
    if len(kinds) == 1:
        rows += [(value,) for value in kinds[0].thresholds]
    assert len(rows) < CASES * 3 // 4, f"the edges of {names} leave no room for random operands"
    while len(rows) < CASES:
        rows.append(tuple(k.draw(source) if source.getrandbits(3) else pick(source, k.edges) for k in kinds))
    return rows


def packed(names: tuple[str, ...]) -> bytes:
    """Four columns of 64-bit words."""
    words = [word for column in zip(*cases_for(names), strict=True) for word in column]
    return struct.pack(f"<{len(words)}Q", *words).ljust(4 * CASES * 8, b"\0")
