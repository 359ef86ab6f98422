"""Makes random copies in `im2col` mode through the CUDA driver, and prints a digest of each result.

On an H100 or H200, `python3 run_im2col.py > im2col.tsv` records what the tests expect.
"""

import ctypes
import hashlib
import itertools
import math
import random
import struct
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass, field, replace
from typing import Any

TILE_BYTES = 8192
TENSOR_BYTES = 1 << 20
U8, U32, F16, F32 = 0, 2, 6, 7
ELEMENT_BYTES = {U8: 1, U32: 4, F16: 2, F32: 4}

# One thread fills the tile, copies, and gives the tile back. Its wait is bounded.
KERNEL = """\
.version 8.0
.target sm_90
.address_size 64
.visible .entry copy(.param .u64 map, .param .u64 tile_copy, .param .align 4 .b8 words[36]) {{
.shared .align 1024 .b8 tile[{tile_bytes}];
.shared .align 8 .b64 full;
.reg .b32 %c<5>, %bytes, %at, %tile, %word, %tries;
.reg .b16 %o<3>;
.reg .b64 %map, %tile_copy, %address, %v<2>;
.reg .pred %p, %q;
ld.param.u64 %map, [map];
ld.param.u64 %tile_copy, [tile_copy];
{operands}
ld.param.u32 %bytes, [words+32];
mov.u32 %tile, tile;
mov.u32 %at, 0;
fill:
mad.wide.u32 %address, %at, 1, %tile_copy;
add.u32 %word, %tile, %at;
ld.global.v2.b64 {{%v0, %v1}}, [%address];
st.shared.v2.b64 [%word], {{%v0, %v1}};
add.u32 %at, %at, 16;
setp.lt.u32 %p, %at, {tile_bytes};
@%p bra fill;
mbarrier.init.shared.b64 [full], 1;
fence.proxy.async;
{copy}
mov.u32 %at, 0;
give:
mad.wide.u32 %address, %at, 1, %tile_copy;
add.u32 %word, %tile, %at;
ld.shared.v2.b64 {{%v0, %v1}}, [%word];
st.global.v2.b64 [%address], {{%v0, %v1}};
add.u32 %at, %at, 16;
setp.lt.u32 %p, %at, {tile_bytes};
@%p bra give;
ret;
}}
"""
LOAD = """\
mbarrier.arrive.expect_tx.shared.b64 _, [full], %bytes;
cp.async.bulk.tensor.{rank}d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes
    [%tile], [%map, {{{coordinates}}}], [full], {{{offsets}}};
mov.u32 %tries, 0;
wait:
mbarrier.test_wait.parity.shared.b64 %p, [full], 0;
add.u32 %tries, %tries, 1;
setp.lt.and.u32 %q, %tries, 100000, !%p;
@%q bra wait;
@!%p ret;
"""
STORE = """\
cp{reduce}.async.bulk.tensor.{rank}d.global.shared::cta{add}.im2col_no_offs.bulk_group
    [%map, {{{coordinates}}}], [%tile];
cp.async.bulk.commit_group;
cp.async.bulk.wait_group 0;
"""


@dataclass
class Copy:
    """Dimensions go from the channels, through the width, to the images."""

    action: str = "load"
    element: int = F16
    sizes: list[int] = field(default_factory=lambda: [16, 5, 4, 3])
    lower: list[int] = field(default_factory=lambda: [0, 0])
    upper: list[int] = field(default_factory=lambda: [0, 0])
    channels: int = 8
    pixels: int = 16
    steps: list[int] = field(default_factory=lambda: [1] * 5)
    swizzle: int = 0
    fills_with_nan: bool = False
    start: list[int] = field(default_factory=lambda: [0] * 5)
    offsets: list[int] = field(default_factory=lambda: [0] * 3)

    def strides(self) -> list[int]:
        """The last is the size of the tensor."""
        row = math.ceil(self.sizes[0] * ELEMENT_BYTES[self.element] / 16) * 16
        return [row * math.prod(self.sizes[1 : i + 1]) for i in range(len(self.sizes))]


def ptx(action: str, rank: int) -> str:
    operands = [f"ld.param.u32 %c{i}, [words+{4 * i}];" for i in range(5)]
    operands += [f"ld.param.u16 %o{i}, [words+{20 + 4 * i}];" for i in range(3)]
    copy = (LOAD if action == "load" else STORE).format(
        rank=rank,
        coordinates=", ".join(f"%c{i}" for i in range(rank)),
        offsets=", ".join(f"%o{i}" for i in range(rank - 2)),
        reduce=".reduce" if action == "add" else "",
        add=".add" if action == "add" else "",
    )
    return KERNEL.format(tile_bytes=TILE_BYTES, operands="\n".join(operands), copy=copy)


def array_of(kind: Any, values: list[int]) -> Any:
    return (kind * 5)(*values)


def numbered_words(size: int, first: int) -> bytes:
    return struct.pack(f"{size // 4}I", *range(first, first + size // 4))


class Driver:
    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        context, self.map, self.tile, self.tensor = c_void_p(), c_void_p(), c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        for pointer, size in ((self.map, 128), (self.tile, TILE_BYTES), (self.tensor, TENSOR_BYTES)):
            self.call("cuMemAlloc_v2", byref(pointer), c_size_t(size))
        self.room = ctypes.create_string_buffer(256)
        self.host_map = c_void_p(ctypes.addressof(self.room) + 127 & ~127)
        self.kernels: dict[tuple[str, int], c_void_p] = {}

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} gave {status}")

    def kernel(self, action: str, rank: int) -> c_void_p:
        if (action, rank) not in self.kernels:
            module, function = c_void_p(), c_void_p()
            self.call("cuModuleLoadData", byref(module), ptx(action, rank).encode())
            self.call("cuModuleGetFunction", byref(function), module, b"copy")
            self.kernels[action, rank] = function
        return self.kernels[action, rank]

    def encode(self, copy: Copy) -> int:
        tensor = (self.tensor, array_of(c_uint64, copy.sizes), array_of(c_uint64, copy.strides()))
        box = (array_of(c_int, copy.lower), array_of(c_int, copy.upper), copy.channels, copy.pixels)
        modes = (array_of(c_uint32, copy.steps), 0, copy.swizzle, 0, int(copy.fills_with_nan))
        encode = self.library.cuTensorMapEncodeIm2col
        return int(encode(self.host_map, copy.element, len(copy.sizes), *tensor, *box, *modes))

    def run(self, copy: Copy) -> bytes:
        """Returns the tile after a load, and else the tensor."""
        if status := self.encode(copy):
            raise RuntimeError(f"cuTensorMapEncodeIm2col gave {status}")
        size = copy.strides()[-1]
        self.call("cuMemcpyHtoD_v2", self.map, self.host_map, c_size_t(128))
        self.call("cuMemcpyHtoD_v2", self.tile, numbered_words(TILE_BYTES, 1 << 28), c_size_t(TILE_BYTES))
        self.call("cuMemcpyHtoD_v2", self.tensor, numbered_words(size, 1 << 24), c_size_t(size))
        box_bytes = copy.channels * copy.pixels * ELEMENT_BYTES[copy.element]
        words = (c_int * 9)(*(copy.start + [0] * 5)[:5], *(copy.offsets + [0] * 3)[:3], box_bytes)
        arguments = (c_void_p * 3)(*map(ctypes.addressof, (self.map, self.tile, words)))
        self.call(
            "cuLaunchKernel", self.kernel(copy.action, len(copy.sizes)), *[1] * 6, 0, None, arguments, None
        )
        source, size = (self.tile, TILE_BYTES) if copy.action == "load" else (self.tensor, size)
        result = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", result, source, c_size_t(size))
        return result.raw


def random_copy(chance: random.Random, action: str, rank: int) -> Copy:
    """Only a load's box may reach outside the images."""
    element = U32 if action == "add" else chance.choice((U8, F16, F32))
    in_chunk = 16 // ELEMENT_BYTES[element]
    swizzle = chance.randrange(4)
    image = [chance.randint(3, 6) for _ in range(rank - 2)]
    reach = 2 if action == "load" else 0
    lower = [chance.randint(-reach, 1) for _ in image]
    upper = [chance.randint(-1, reach) for _ in image]
    corner = [chance.randrange(low, size + up) for low, size, up in zip(lower, image, upper, strict=True)]
    return Copy(
        action,
        element,
        sizes=[chance.randint(in_chunk, 9 * in_chunk), *image, chance.randint(1, 4)],
        lower=lower,
        upper=upper,
        channels=in_chunk * chance.choice((chance.randint(1, 1 << swizzle), 1 << swizzle)),
        pixels=chance.randint(1, 64),
        steps=[chance.choice((1, 1, 2, 3)) for _ in range(rank)],
        swizzle=swizzle,
        fills_with_nan=element in (F16, F32) and chance.random() < 0.3,
        start=[in_chunk * chance.randint(-reach // 2, 2), *corner, chance.randint(-reach // 2, 1)],
        offsets=[chance.randint(0, reach) for _ in image],
    )


def maps_at_the_limits() -> Iterator[tuple[str, Copy]]:
    usual = Copy()
    changes: list[dict[str, Any]] = [{"sizes": [16, 5]}, {"element": U32, "fills_with_nan": True}]
    changes += [{"channels": count} for count in (0, 4, 8, 256, 264)]
    changes += [{"pixels": count} for count in (0, 1, 1024, 1025)]
    changes += [{"channels": 256, "pixels": count} for count in (256, 456, 457, 1024)]
    changes += [{"channels": count, "swizzle": 1} for count in (16, 24)]
    changes += [{"swizzle": 4}, {"steps": [1, 0, 1, 1]}, {"steps": [8] * 4}, {"steps": [1, 1, 1, 9]}]
    changes += [{"lower": corner} for corner in ([4, 0], [5, 0], [6, 0], [0, 3], [0, 4], [0, 5])]
    changes += [{"lower": [2, 0], "upper": [corner, 0]} for corner in (-2, -3, -4)]
    for rank, limit in ((3, 1 << 15), (4, 1 << 7), (5, 1 << 4)):
        sizes = [16, *[5] * (rank - 1)]
        changes += [{"sizes": sizes, "lower": [corner]} for corner in (-limit, -limit - 1)]
        changes += [{"sizes": sizes, "upper": [corner]} for corner in (limit - 1, limit)]
    for change in changes:
        yield f"map with {change}", replace(usual, **change)


def copies() -> Iterator[tuple[str, Copy]]:
    for action, rank, number in itertools.product(("load", "store", "add"), (3, 4, 5), range(40)):
        name = f"{action} {rank}d {number}"
        if action == "load" or number < 15:
            yield name, random_copy(random.Random(name), action, rank)


def main() -> None:
    driver = Driver()
    for name, copy in maps_at_the_limits():
        print(name, driver.encode(copy), sep="\t")
    for name, copy in copies():
        print(name, hashlib.sha256(driver.run(copy)).hexdigest()[:16], sep="\t", flush=True)


if __name__ == "__main__":
    main()
