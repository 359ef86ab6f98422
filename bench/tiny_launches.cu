// Launches one small kernel as often as its argument says, and waits for the device only at the end.
#include "workloads/workload.h"

constexpr int kThreads = 64;

__global__ void increment(int* counts) { ++counts[threadIdx.x]; }

int main(int argc, char** argv) {
  const int launches = argc > 1 ? std::atoi(argv[1]) : 1;
  wl::DeviceArray<int> counts(kThreads);
  counts.zero();
  for (int launch = 0; launch < launches; ++launch) increment<<<1, kThreads>>>(counts.get());
  return wl::download(counts) == std::vector<int>(kThreads, launches) ? 0 : 1;
}
