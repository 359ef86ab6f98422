"""Judges the approximate instructions by the error bounds of the PTX ISA, against Python's own functions."""

import math
from collections.abc import Callable, Iterator, Sequence

from tools.isa_forms import Form
from tools.isa_operands import FORMATS, Format, cases_for


def divide(a: float, b: float) -> float:
    return a / b if b != 0 else a * math.copysign(math.inf, b)


def sqrt(a: float) -> float:
    return math.sqrt(a) if a >= 0 else math.nan


FUNCTIONS: dict[str, Callable[..., float]] = {
    "div": divide,
    "rcp": lambda a: divide(1, a),
    "sqrt": sqrt,
    "rsqrt": lambda a: divide(1, sqrt(a)),
    "sin": lambda a: math.sin(a) if math.isfinite(a) else math.nan,
    "cos": lambda a: math.cos(a) if math.isfinite(a) else math.nan,
    "lg2": lambda a: math.log2(a) if a > 0 else -math.inf if a == 0 else math.nan,
    "ex2": lambda a: math.inf if a > 1000 else 2.0**a,
    "tanh": math.tanh,
}

# The exponents of the bounds. The ISA has none for double precision: there `.ftz` keeps 20 bits of the
# operand and of the result, and the other form is allowed a few units in the last place.
RELATIVE = {
    "sqrt.f32": -23,
    "rsqrt.f32": -22.9,
    "lg2.f32": -22,
    "tanh.f32": -11,
    "ex2.f16": -9.9,
    "ex2.bf16": -7,
    "rsqrt.f64": -50,
}
ABSOLUTE = {"tanh.f16": -10.987, "tanh.bf16": -8}
ULPS = {"rcp.f32": 1, "div.f32": 2, "ex2.f32": 2}


def ulp(form: Format, value: float) -> float:
    exponent = math.frexp(value)[1] - 1 if value != 0 else -form.bias
    return math.ldexp(1, max(exponent, 1 - form.bias) - form.fraction_bits)


def tolerance(opcode: str, type_name: str, flushes: bool, a: float, exact: float) -> float:
    key, form = f"{opcode}.{type_name}", FORMATS[type_name]
    if opcode in ("sin", "cos"):
        return math.pow(2, -20.5 if abs(a) <= 2 * math.pi else -14.7 if abs(a) <= 100 * math.pi else 1)
    if opcode == "lg2" and 0.5 < a < 2:
        return math.pow(2, -22)
    if type_name == "f64" and flushes:
        return abs(exact) * math.pow(2, -19)
    # The GPU meets these two when counted from the correctly rounded result, up to half a unit away.
    if key in ABSOLUTE:
        return math.pow(2, ABSOLUTE[key]) + ulp(form, exact) / 2
    if key in ULPS:
        return (ULPS[key] + 0.5) * ulp(form, exact)
    return max(abs(exact) * math.pow(2, RELATIVE[key]), ulp(form, 0))


def is_within_bounds(name: str, operands: Sequence[int], result: int) -> bool:
    """Judges one value: half of a pair, if the form works on pairs."""
    opcode, *modifiers, type_name = name.removesuffix("x2").split(".")
    form, flushes = FORMATS[type_name], "ftz" in modifiers
    smallest_normal, largest = form.value(1 << form.fraction_bits), form.value(form.infinity - 1)
    if type_name == "f64" and flushes:
        operands = [bits >> 32 << 32 for bits in operands]
    values = [form.value(bits) for bits in operands]
    if flushes:
        values = [math.copysign(0, v) if abs(v) < smallest_normal else v for v in values]
    exact, actual = FUNCTIONS[opcode](*values), form.value(result)
    if name.startswith("div.approx") and math.isfinite(values[1]):
        if abs(values[1]) > 2.0**126:
            exact = values[0] * math.copysign(0, values[1])
        elif 0 < abs(values[1]) < smallest_normal:
            return True  # the ISA gives no bound

    if math.isnan(exact) or math.isnan(actual):
        return math.isnan(exact) and math.isnan(actual)
    if math.isinf(exact):
        return actual == exact
    if exact == 0 and actual == 0:
        return math.copysign(1, exact) == math.copysign(1, actual)
    allowed = tolerance(opcode, type_name, flushes, values[0], exact)
    if math.isinf(actual):
        return actual * exact > 0 and abs(exact) + allowed > largest
    if flushes and abs(actual) < smallest_normal:
        return actual == 0 and abs(exact) - allowed < smallest_normal
    return abs(actual - exact) <= allowed


def violations(form: Form, results: Sequence[int]) -> Iterator[int]:
    """The numbers of the cases that are out of bounds."""
    parts = ((0, 0xFFFF), (16, 0xFFFF)) if form.name.endswith("x2") else ((0, -1),)
    for case, (operands, result) in enumerate(zip(cases_for(form.sources), results, strict=True)):
        if not all(
            is_within_bounds(form.name, [bits >> shift & mask for bits in operands], result >> shift & mask)
            for shift, mask in parts
        ):
            yield case
