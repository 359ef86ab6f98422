"""Writes a table's tests as one CUDA program, with a kernel for each test and state space.

Every instruction gets a source line of its own, because warpsan merges findings that share their lines.
"""

import re
from collections.abc import Iterator, Sequence

from tests.litmus.table import Litmus

SPACES = ("global", "shared")
REGISTERS = "abcd"
STEP = re.compile(
    rf"(?:(?P<register>[{REGISTERS}]) = )?(?P<opcode>[a-z_.]+)(?P<operands>.*?)(?: until (?P<awaited>\d+))?"
)
ORDERS_AND_SCOPES = {"volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "gpu", "sys"}


def memory_access(opcode: str, operands: list[str], space: str) -> str:
    """Adds what the tables leave out: the state space, the type and the result."""
    name, *qualifiers = opcode.split(".")
    before = [qualifier for qualifier in qualifiers if qualifier in ORDERS_AND_SCOPES]
    after = [qualifier for qualifier in qualifiers if qualifier not in ORDERS_AND_SCOPES]
    full_opcode = ".".join([name, *before, space, *after, "u32" if "add" in after else "b32"])
    variable, *values = operands
    places, output = (["%0", "[%1]"], '"=r"(value)') if name in ("ld", "atom") else (["[%0]"], "")
    address = f'"l"(__cvta_generic_to_{space}(&{space}_{variable}))'
    return f'asm volatile("{full_opcode} {", ".join(places + values)};" : {output} : {address} : "memory");'


def instruction(opcode: str, operands: list[str], space: str) -> str:
    if opcode.startswith(("ld", "st", "atom", "red")):
        return memory_access(opcode, operands, space)
    if opcode == "shfl":
        (mask,) = operands
        return f'asm volatile("shfl.sync.bfly.b32 %0, 0, 0, 31, {mask};" : "=r"(value) : : "memory");'
    return f'asm volatile("{opcode} {", ".join(operands)};" : : : "memory");'


def statement(text: str, space: str) -> str:
    step = STEP.fullmatch(text)
    if not step:
        raise ValueError(f"`{text}` is not a step")
    code = instruction(step["opcode"], step["operands"].split(), space)
    if step["awaited"]:
        return f"do {{ {code} }} while (value != {step['awaited']});"
    if step["register"]:
        return f"{code} registers[{REGISTERS.index(step['register'])}] = value;"
    return code


def kernel_name(index: int, space: str) -> str:
    return f"{space}_{index}"


def kernel(name: str, test: Litmus, space: str) -> Iterator[str]:
    yield f"__global__ void {name}(Seats seats, unsigned* registers) {{"
    yield "  [[maybe_unused]] unsigned value;"
    yield f"  switch (begin_{space}(seats)) {{"
    for role, thread in enumerate(test.threads):
        yield f"    case {role}:"
        yield from (f"      {statement(step, space)}" for step in thread)
        yield "      break;"
    yield "  }"
    yield "}"


def program_for(tests: Sequence[Litmus]) -> str:
    lines = ['#include "launcher.cuh"']
    names = []
    for index, test in enumerate(tests):
        for space in SPACES:
            names.append(kernel_name(index, space))
            lines += kernel(names[-1], test, space)
    lines += ["int main(int argc, char** argv) {", "  const NamedKernel kernels[] = {"]
    lines += [f'      {{"{name}", {name}}},' for name in names]
    lines += ["  };", "  return launch_chosen(kernels, argc, argv);", "}", ""]
    return "\n".join(lines)
