// Blocks take turns in the order of their indices, through one word. `scale` multiplies the blocks.
#include "../workloads/workload.h"

constexpr int kBlocksPerScale = 450;

__global__ void take_turns(volatile int* turn, unsigned* chain, unsigned* out) {
  if (threadIdx.x != 0) return;
  while (*turn != blockIdx.x) {}
  __threadfence();
  out[blockIdx.x] = *chain = *chain * 3 + blockIdx.x;
  __threadfence();
  *turn = blockIdx.x + 1;
}

int main(int argc, char** argv) {
  const int blocks = kBlocksPerScale * wl::parse_scale(argc, argv);
  wl::DeviceArray<int> turn(1);
  wl::DeviceArray<unsigned> chain(1), d_out(blocks);
  turn.zero();
  chain.zero();

  wl::KernelTimer timer;
  take_turns<<<blocks, 32>>>(turn.get(), chain.get(), d_out.get());
  CUDA_CHECK(cudaGetLastError());
  const double ms = timer.stop_ms();

  const std::vector<unsigned> out = wl::download(d_out);
  bool ok = true;
  unsigned expected = 0;
  for (int i = 0; i < blocks; ++i) ok &= out[i] == (expected = expected * 3 + i);
  return wl::report("block_turns", ok, wl::fnv1a(out), ms);
}
