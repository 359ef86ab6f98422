"""A kernel round one instruction. Each block is a trial, with an input and an output of its own.

Both start with the bytes of a tile, which the kernel keeps in shared memory, and go on with each register of
all threads in turn.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

from values import random_bytes

# Makes the bytes of a trial, given its flavour.
Source = Callable[[random.Random, str], bytes]

HEADER = """\
.version 8.7
.target sm_90a
.address_size 64
.extern .shared .align 1024 .b8 tile[];
.visible .entry trial(.param .u64 inputs, .param .u64 outputs) {
.reg .b32 %thread, %block, %at, %tile, %t<4>, %r<320>;
.reg .b64 %in, %out, %from, %to, %address, %w<32>;
.reg .pred %p;
"""


def values_of(type_name: str, size: int, is_accumulator: bool = False) -> Source:
    return lambda chance, flavour: random_bytes(chance, size, type_name, flavour, is_accumulator)


def braces(registers: list[str]) -> str:
    return "{" + ", ".join(registers) + "}"


@dataclass
class Kernel:
    name: str
    threads: int = 32
    tile_bytes: int = 0
    gives_tile: bool = False
    sources: list[Source] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    register_count: int = 0

    def add_tile(self, size: int, source: Source) -> int:
        """Returns its offset. Tiles come before all inputs."""
        self.sources.append(source)
        self.tile_bytes += size
        return self.tile_bytes - size

    def registers(self, count: int, is_wide: bool = False) -> list[str]:
        self.register_count += count
        return [f"%{'w' if is_wide else 'r'}{self.register_count - count + i}" for i in range(count)]

    def input(self, count: int, type_name: str, is_accumulator: bool = False) -> list[str]:
        registers = self.registers(count, type_name == "f64")
        self.inputs += registers
        self.sources.append(values_of(type_name, self.bytes_of(registers), is_accumulator))
        return registers

    def uniform_input(self, choose: Callable[[random.Random], int]) -> str:
        """A word that is the same in all threads."""
        self.inputs += self.registers(1)
        self.sources.append(lambda chance, _: choose(chance).to_bytes(4, "little") * self.threads)
        return self.inputs[-1]

    def metadata_input(self, nibbles: list[int]) -> str:
        """A word in each thread that is made of these."""
        pairs = [high << 4 | low for high in nibbles for low in nibbles]
        self.inputs += self.registers(1)
        self.sources.append(lambda chance, _: bytes(chance.choices(pairs, k=4 * self.threads)))
        return self.inputs[-1]

    def output(self, count: int, type_name: str) -> list[str]:
        self.outputs += self.registers(count, type_name == "f64")
        return self.outputs[-count:]

    def bytes_of(self, registers: list[str]) -> int:
        return self.threads * sum(8 if register[1] == "w" else 4 for register in registers)

    @property
    def output_bytes(self) -> int:
        return self.tile_bytes * self.gives_tile + self.bytes_of(self.outputs)

    def copy_tile(self, label: str, *moves: str) -> list[str]:
        return [
            "mul.lo.u32 %at, %thread, 16",
            f"{label}: setp.ge.u32 %p, %at, {self.tile_bytes}",
            f"@%p bra {label}_done",
            "cvt.u64.u32 %address, %at",
            "add.u64 %from, %in, %address",
            "add.u64 %to, %out, %address",
            "add.u32 %at, %at, %tile",
            *moves,
            "sub.u32 %at, %at, %tile",
            f"add.u32 %at, %at, {16 * self.threads}",
            f"bra {label}",
            f"{label}_done: bar.sync 0",
        ]

    def move_registers(self, registers: list[str], base: str, offset: int, move: str) -> list[str]:
        lines = []
        for register in registers:
            size = self.bytes_of([register]) // self.threads
            lines.append(f"mad.wide.u32 %address, %thread, {size}, {base}")
            lines.append(move.format(bits=8 * size, register=register, place=f"[%address+{offset}]"))
            offset += size * self.threads
        return lines

    def ptx(self) -> str:
        words = "{%t0, %t1, %t2, %t3}"
        lines = [
            "mov.u32 %thread, %tid.x",
            "mov.u32 %block, %ctaid.x",
            "mov.u32 %tile, tile",
            "ld.param.u64 %in, [inputs]",
            "ld.param.u64 %out, [outputs]",
            f"mad.wide.u32 %in, %block, {self.tile_bytes + self.bytes_of(self.inputs)}, %in",
            f"mad.wide.u32 %out, %block, {self.output_bytes}, %out",
            *self.copy_tile("fill", f"ld.global.v4.b32 {words}, [%from]", f"st.shared.v4.b32 [%at], {words}"),
            *self.move_registers(
                self.inputs, "%in", self.tile_bytes, "ld.global.b{bits} {register}, {place}"
            ),
            *self.body,
            *self.move_registers(self.outputs, "%out", 0, "st.global.b{bits} {place}, {register}"),
        ]
        if self.gives_tile:
            lines.append("bar.sync 0")
            lines += self.copy_tile(
                "give", f"ld.shared.v4.b32 {words}, [%at]", f"st.global.v4.b32 [%to], {words}"
            )
        return HEADER + "".join(f"{line};\n" for line in lines) + "ret;\n}\n"
