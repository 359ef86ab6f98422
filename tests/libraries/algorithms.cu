// CUB and Thrust, on sizes that leave the last tile partly filled.
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/merge.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "vectors.cuh"

constexpr int kCount = 20011;

__global__ void warp_algorithms(const int* in, int* sum, int* scan, int* order) {
  using Sort = cub::WarpMergeSort<int, 1, 32>;
  __shared__ cub::WarpReduce<int>::TempStorage reducing;
  __shared__ cub::WarpScan<int>::TempStorage scanning;
  __shared__ Sort::TempStorage sorting;
  int item[1] = {in[threadIdx.x]};
  const int all = cub::WarpReduce<int>(reducing).Sum(item[0]);
  if (threadIdx.x == 0) *sum = all;
  cub::WarpScan<int>(scanning).InclusiveSum(item[0], scan[threadIdx.x]);
  Sort(sorting).Sort(item, thrust::less<int>());
  order[threadIdx.x] = item[0];
}

constexpr int kThreads = 128, kItems = 4;

__global__ void block_algorithms(const int* in, int* sum, int* scan, int* order) {
  using Load = cub::BlockLoad<int, kThreads, kItems, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<int, kThreads, kItems, cub::BLOCK_STORE_TRANSPOSE>;
  using Reduce = cub::BlockReduce<int, kThreads, cub::BLOCK_REDUCE_RAKING>;
  using Scan = cub::BlockScan<int, kThreads>;
  using Sort = cub::BlockRadixSort<int, kThreads, kItems>;
  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
    Reduce::TempStorage reduce;
    Scan::TempStorage scan;
    Sort::TempStorage sort;
  } storage;
  int items[kItems], totals[kItems];
  Load(storage.load).Load(in, items);
  __syncthreads();
  const int all = Reduce(storage.reduce).Sum(items);
  if (threadIdx.x == 0) *sum = all;
  __syncthreads();
  Scan(storage.scan).InclusiveSum(items, totals);
  __syncthreads();
  Store(storage.store).Store(scan, totals);
  __syncthreads();
  Sort(storage.sort).Sort(items);
  __syncthreads();
  Store(storage.store).Store(order, items);
}

static void check_collectives(decltype(&warp_algorithms) kernel, int threads, int count) {
  const Values values = random_values(count);
  int *sum = room_for(1), *scan = room_for(count), *order = room_for(count);
  kernel<<<1, threads>>>(on_device(values), sum, scan, order);
  EXPECT(on_host(sum, 1)[0] == total(values));
  EXPECT(on_host(scan, count) == running_totals(values));
  EXPECT(on_host(order, count) == sorted(values));
}

static void cub_warp() { check_collectives(warp_algorithms, 32, 32); }

static void cub_block() { check_collectives(block_algorithms, kThreads, kThreads * kItems); }

template <typename Algorithm>
static void with_storage(Algorithm algorithm) {
  size_t bytes = 0;
  EXPECT_OK(algorithm(nullptr, bytes));
  EXPECT_OK(algorithm(room_for(bytes / sizeof(int) + 1), bytes));
}

static void cub_histogram() {
  constexpr int kBins = 10;
  const Values values = random_values(kCount);
  int *in = on_device(values), *bins = room_for(kBins);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(storage, bytes, in, bins, kBins + 1, 0, 1000, kCount);
  });
  Values expected(kBins);
  for (const int value : values) ++expected[value / 100];
  EXPECT(on_host(bins, kBins) == expected);
}

static void cub_segmented_reduce() {
  const Values values = random_values(kCount), totals = running_totals(values);
  int *in = on_device(values), *starts = on_device({0, 7, 7, kCount}), *sums = room_for(3);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceSegmentedReduce::Sum(storage, bytes, in, sums, 3, starts, starts + 1);
  });
  EXPECT(on_host(sums, 3) == Values{totals[6], 0, totals.back() - totals[6]});
}

static void thrust_sort() {
  const Values values = random_values(kCount, 1 << 30);
  int* keys = on_device(values);
  thrust::sort(thrust::device, keys, keys + kCount);
  EXPECT(on_host(keys, kCount) == sorted(values));
}

// With a comparison, Thrust uses cub::DeviceMergeSort.
static void thrust_merge_sort() {
  const Values values = random_values(kCount, 1 << 30);
  int* keys = on_device(values);
  thrust::sort(thrust::device, keys, keys + kCount, [] __device__(int a, int b) { return a < b; });
  EXPECT(on_host(keys, kCount) == sorted(values));
}

static void thrust_scan_and_reduce() {
  const Values values = random_values(kCount);
  int *in = on_device(values), *out = room_for(kCount);
  EXPECT(thrust::reduce(thrust::device, in, in + kCount) == total(values));
  thrust::inclusive_scan(thrust::device, in, in + kCount, out);
  EXPECT(on_host(out, kCount) == running_totals(values));
}

static void thrust_copy_if() {
  const Values values = random_values(kCount);
  int *in = on_device(values), *out = room_for(kCount);
  const int* end = thrust::copy_if(thrust::device, in, in + kCount, out, IsOdd());
  EXPECT(on_host(out, end - out) == odd_ones(values));
}

static void thrust_unique() {
  Values values = random_values(kCount, 3);
  int* data = on_device(values);
  const int* end = thrust::unique(thrust::device, data, data + kCount);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  EXPECT(on_host(data, end - data) == values);
}

static void thrust_merge() {
  constexpr int kFirst = 7001;
  Values values = random_values(kCount);
  std::sort(values.begin(), values.begin() + kFirst);
  std::sort(values.begin() + kFirst, values.end());
  int *in = on_device(values), *out = room_for(kCount);
  thrust::merge(thrust::device, in, in + kFirst, in + kFirst, in + kCount, out);
  EXPECT(on_host(out, kCount) == sorted(values));
}

int main(int argc, char** argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(cub_warp), SCENARIO(cub_block), SCENARIO(cub_histogram), SCENARIO(cub_segmented_reduce),
       SCENARIO(thrust_sort), SCENARIO(thrust_merge_sort), SCENARIO(thrust_scan_and_reduce),
       SCENARIO(thrust_copy_if), SCENARIO(thrust_unique), SCENARIO(thrust_merge)});
}
