"""Compiles a kernel with NVRTC, and runs its PTX through the driver. usage: LIBNVRTC [OPTION...]"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

THREADS = 64
SOURCE = b"""\
extern "C" __global__ void reverse(int* out) {
  __shared__ int staged[64];
  staged[threadIdx.x] = threadIdx.x;
#ifdef FIXED
  __syncthreads();
#endif
  out[threadIdx.x] = staged[63 - threadIdx.x];
}
"""


def require(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"a call gave {status}")


def compile_to_ptx(nvrtc: ctypes.CDLL, options: list[str]) -> bytes:
    program, size = c_void_p(), c_size_t()
    words = (c_char_p * len(options))(*(option.encode() for option in options))
    require(nvrtc.nvrtcCreateProgram(byref(program), SOURCE, b"reverse.cu", 0, None, None))
    require(nvrtc.nvrtcCompileProgram(program, len(words), words))
    require(nvrtc.nvrtcGetPTXSize(program, byref(size)))
    ptx = ctypes.create_string_buffer(size.value)
    require(nvrtc.nvrtcGetPTX(program, ptx))
    return ptx.value


def run(cuda: ctypes.CDLL, ptx: bytes) -> list[int]:
    context, module, kernel, out = c_void_p(), c_void_p(), c_void_p(), c_void_p()
    values = (c_int * THREADS)()
    size = c_size_t(ctypes.sizeof(values))
    require(cuda.cuInit(0))
    require(cuda.cuDevicePrimaryCtxRetain(byref(context), 0))
    require(cuda.cuCtxSetCurrent(context))
    require(cuda.cuModuleLoadData(byref(module), ptx))
    require(cuda.cuModuleGetFunction(byref(kernel), module, b"reverse"))
    require(cuda.cuMemAlloc_v2(byref(out), size))
    arguments = (c_void_p * 1)(ctypes.addressof(out))
    require(cuda.cuLaunchKernel(kernel, 1, 1, 1, THREADS, 1, 1, 0, None, arguments, None))
    require(cuda.cuMemcpyDtoH_v2(values, out, size))
    return list(values)


if __name__ == "__main__":
    print(run(ctypes.CDLL("libcuda.so.1"), compile_to_ptx(ctypes.CDLL(sys.argv[1]), sys.argv[2:])))
