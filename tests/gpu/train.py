"""train.py BUILD_FOLDER [NVCC_FLAG...] trains a model on input that a C++ extension has centred."""

import sys
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

BINDING = """
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

void launch_centre_rows(const float* in, float* out, int rows, void* stream);

at::Tensor centre(const at::Tensor& in) {
  at::Tensor out = at::empty_like(in);
  void* stream = c10::cuda::getCurrentCUDAStream().stream();
  launch_centre_rows(in.data_ptr<float>(), out.data_ptr<float>(), in.size(0), stream);
  return out;
}

TORCH_LIBRARY(rows, library) { library.def("centre", centre); }
"""

folder = Path(sys.argv[1])
binding = folder / "binding.cpp"
if not binding.exists():
    binding.write_text(BINDING)
load(
    "rows",
    [str(binding), str(Path(__file__).with_name("extension.cu"))],
    extra_cuda_cflags=["-lineinfo", *sys.argv[2:]],
    build_directory=str(folder),
    is_python_module=False,
)

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(128, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1)).cuda()
optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(4096, 128, device="cuda")
for _ in range(10):
    centred = torch.ops.rows.centre(batch)
    optimiser.zero_grad()
    (model(centred) - 1).square().mean().backward()
    optimiser.step()
print("centred" if torch.allclose(centred, batch - batch.mean(1, keepdim=True), atol=1e-5) else "wrong")
