// The median of a sliding window. Each thread copies its window to local memory, and sorts it there with a
// recursive merge sort that compares through a function pointer. `scale` multiplies the passes.
#include <algorithm>

#include "workload.h"

constexpr int kCount = 1 << 16, kWindow = 16, kThreads = 128, kPassesPerScale = 2;

using Order = bool (*)(int, int);

__device__ __noinline__ bool ascending(int a, int b) { return a <= b; }
__device__ __noinline__ bool descending(int a, int b) { return a >= b; }
__device__ Order orders[]{ascending, descending};

__device__ __noinline__ void merge_sort(int* values, int* spare, int count, Order in_order) {
  if (count < 2) return;
  const int half = count / 2;
  merge_sort(values, spare, half, in_order);
  merge_sort(values + half, spare, count - half, in_order);
  for (int left = 0, right = half, out = 0; out < count; ++out) {
    const bool takes_left = right == count || (left < half && in_order(values[left], values[right]));
    spare[out] = values[takes_left ? left++ : right++];
  }
  for (int i = 0; i < count; ++i) values[i] = spare[i];
}

__global__ void __launch_bounds__(kThreads) medians(const int* in, int order, int* out) {
  const int first = blockIdx.x * kThreads + threadIdx.x;
  int window[kWindow], spare[kWindow];
  for (int i = 0; i < kWindow; ++i) window[i] = in[first + i];
  merge_sort(window, spare, kWindow, orders[order]);
  out[first] += window[kWindow / 2];
}

int main(int argc, char** argv) {
  const int passes = kPassesPerScale * wl::parse_scale(argc, argv);
  wl::Rng rng(14);
  std::vector<int> in(kCount + kWindow + passes);
  for (int& value : in) value = rng.between(-1000, 1000);
  wl::DeviceArray<int> d_in(in), d_out(kCount);
  d_out.zero();

  wl::KernelTimer timer;
  for (int pass = 0; pass < passes; ++pass) {
    medians<<<kCount / kThreads, kThreads>>>(d_in.get() + pass, pass % 2, d_out.get());
    CUDA_CHECK(cudaGetLastError());
  }
  const double ms = timer.stop_ms();

  const std::vector<int> out = wl::download(d_out);
  bool ok = true;
  for (int first = 0; first < kCount; first += 5) {
    int expected = 0;
    for (int pass = 0; pass < passes; ++pass) {
      std::vector<int> window(&in[first + pass], &in[first + pass + kWindow]);
      std::sort(window.begin(), window.end());
      expected += window[kWindow / 2 - pass % 2];
    }
    ok &= out[first] == expected;
  }
  return wl::report("window_median", ok, wl::fnv1a(out), ms);
}
