// Kernels that share out their registers with `setmaxnreg`; the argument names the one to run. Each says what
// its finding has to say, if it has one. The verdicts are model-labelled, from the PTX ISA. Build with
// -arch=sm_90a.
#include <cstring>
#include <vector>

struct Launch {
  const char* name;
  void (*kernel)(int*);
};

std::vector<Launch> launches;

// Three warpgroups, which start with 168 registers for each thread unless no `.inc` asks for as many.
#define KERNEL(name, finding)                                              \
  __global__ void __launch_bounds__(384, 1) name(int* out);                \
  const Launch name##_launch = launches.emplace_back(Launch{#name, name}); \
  __global__ void __launch_bounds__(384, 1) name([[maybe_unused]] int* out)

#define RAISE(count) asm volatile("setmaxnreg.inc.sync.aligned.u32 " #count ";")
#define LOWER(count) asm volatile("setmaxnreg.dec.sync.aligned.u32 " #count ";")

__device__ int warpgroup() { return threadIdx.x / 128; }
__device__ int warp() { return threadIdx.x / 32; }
__device__ void meet() { asm volatile("barrier.sync 1, 384;" ::: "memory"); }

KERNEL(last_warpgroup_gives, "") {
  if (warpgroup() == 2) {
    LOWER(40);
  } else {
    RAISE(232);
  }
  meet();
}

KERNEL(giver_exits, "") {
  if (warpgroup() == 1) {
    LOWER(40);
    return;
  }
  RAISE(232);
  out[blockIdx.x * 384 + threadIdx.x] = 1;
}

KERNEL(given_back_and_forth, "") {
  for (int turn = 0; turn < 3; ++turn) {
    if (warpgroup() == turn) {
      RAISE(256);
      meet();
      LOWER(168);
    } else {
      LOWER(120);
      meet();
      RAISE(168);
    }
    meet();
  }
}

KERNEL(request_that_changes_nothing, "") {
  if (warpgroup() == 0) {
    LOWER(40);
  } else {
    RAISE(232);
    RAISE(232);
  }
  meet();
}

KERNEL(nobody_gives, "error deadlock: waits for ever for registers") {
  if (warpgroup() != 0) RAISE(176);
  meet();
}

KERNEL(given_too_late, "error deadlock: waits for ever for registers") {
  if (warpgroup() != 0) RAISE(232);
  meet();
  if (warpgroup() == 0) LOWER(40);
}

KERNEL(one_warp_gives, "error deadlock: waits for ever for registers") {
  if (warp() == 0) LOWER(40);
  if (warpgroup() != 0) RAISE(232);
  meet();
}

KERNEL(served_after_an_exit,
       "note barrier-misuse: more registers than the block's other warps ever give up") {
  if (warpgroup() == 0) {
    LOWER(40);
  } else {
    RAISE(240);
  }
}

KERNEL(lowered_upwards, "error barrier-misuse: asks for 200 registers, in a warp that has only 168") {
  if (warpgroup() == 0) LOWER(40);
  if (warpgroup() == 1) LOWER(200);
  if (warpgroup() == 2) RAISE(232);
  meet();
}

KERNEL(raised_downwards, "error barrier-misuse: asks for 104 registers, in a warp that has 168") {
  if (warpgroup() == 0) LOWER(40);
  if (warpgroup() == 1) RAISE(104);
  if (warpgroup() == 2) RAISE(232);
  meet();
}

KERNEL(warp_exits_first, "error barrier-misuse: only some warps") {
  if (warp() == 0) return;
  if (warpgroup() == 0) {
    LOWER(40);
  } else {
    RAISE(232);
  }
}

KERNEL(warp_goes_round, "error barrier-misuse: only some warps") {
  if (warpgroup() == 0) LOWER(40);
  if (warpgroup() == 1 && warp() != 7) RAISE(232);
  meet();
}

KERNEL(warps_differ, "error barrier-misuse: different numbers") {
  if (warp() < 2) LOWER(40);
  if (warp() == 2 || warp() == 3) LOWER(48);
  if (warpgroup() == 1) RAISE(232);
  meet();
}

KERNEL(no_barrier_between, "error barrier-misuse: before the rest of its warpgroup") {
  if (warpgroup() == 0) {
    LOWER(120);
    LOWER(40);
  }
  if (warpgroup() == 1) RAISE(232);
  meet();
}

// Without a least number of blocks, ptxas leaves the instruction out.
__global__ void __launch_bounds__(384) left_out(int* /*out*/) {
  if (warpgroup() != 0) RAISE(240);
  meet();
}

int main(int argc, char** argv) {
  constexpr int kBlocks = 8;
  int* out;
  cudaMalloc(&out, kBlocks * 384 * sizeof(int));
  launches.push_back({"left_out", left_out});
  for (const Launch& launch : launches) {
    if (argc < 2 || std::strcmp(argv[1], launch.name) != 0) continue;
    launch.kernel<<<kBlocks, 384>>>(out);
    return cudaDeviceSynchronize() != cudaSuccess;
  }
  return 2;
}
