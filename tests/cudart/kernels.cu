// Features of device code. Where a function runs on both sides, the host's result is the expected one.
#include <cassert>

#include "scenario.h"

constexpr int kThreads = 48;

template <int (*function)(int)>
__global__ void tabulate(int* out) {
  out[threadIdx.x] = function(threadIdx.x);
}

template <int (*function)(int)>
void matches_host() {
  int* results;
  EXPECT_OK(cudaMallocManaged(&results, kThreads * sizeof(int)));
  tabulate<function><<<1, kThreads>>>(results);
  EXPECT_OK(cudaDeviceSynchronize());
  for (int i = 0; i < kThreads; ++i) EXPECT(results[i] == function(i));
}

__host__ __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// Each level reads an array in its caller's frame.
__host__ __device__ __noinline__ int descend(const int* outer, int depth) {
  const int inner[2] = {outer[1], outer[0] + depth};
  return depth == 0 ? inner[0] : descend(inner, depth - 1) * 2 + inner[depth % 2];
}

__host__ __device__ int recurse(int t) {
  const int seed[2] = {t, 1};
  return fibonacci(t % 10) + descend(seed, t % 5);
}

__host__ __device__ __noinline__ int negate(int x) { return -x; }
__host__ __device__ __noinline__ int square(int x) { return x * x; }
__host__ __device__ __noinline__ int halve(int x) { return x / 2; }

__host__ __device__ int call_by_pointer(int t) {
  int (*const table[])(int) = {negate, square, halve};
  return table[t % 3](t);
}

struct Shape {
  __host__ __device__ explicit Shape(int side) : side(side) {}
  __host__ __device__ virtual int area() const { return side * side; }
  int side;
};

struct Triangle : Shape {
  __host__ __device__ explicit Triangle(int side) : Shape(side) {}
  __host__ __device__ int area() const override { return Shape::area() / 2; }
};

__host__ __device__ __noinline__ int area_of(const Shape& shape) { return shape.area(); }

__host__ __device__ int call_virtual(int t) {
  const Shape shape(t);
  const Triangle triangle(t + 1);
  return area_of(t % 2 == 0 ? shape : static_cast<const Shape&>(triangle));
}

__host__ __device__ int index_local_arrays(int t) {
  unsigned char counts[13] = {};
  long long sums[7] = {};
  for (int i = 0; i < 20 + t; ++i) sums[i * t % 7] += ++counts[(i * i + t) % 13];
  return static_cast<int>(sums[t % 7]) * 100 + counts[t % 13];
}

struct Record {
  char tag;
  double weight;
  short parts[5];
  int4 corner;
};

__host__ __device__ __noinline__ Record shifted(Record record, int by) {
  record.parts[by % 5] += by;
  record.weight *= by;
  return record;
}

__host__ __device__ int digest(const Record& record, int t) {
  return record.tag + static_cast<int>(record.weight) + record.parts[t % 5] * record.corner.w;
}

__global__ void digest_parameter(char offset, Record record, int* out) {
  const int t = threadIdx.x;
  out[t] = offset + digest(record, t) + digest(shifted(record, t), t);
}

__device__ __noinline__ int depth_of(int n) { return n < 2 ? 0 : 1 + max(depth_of(n / 2), depth_of(n / 3)); }

__global__ void meet_after_calls(unsigned* masks) {
  int depth = depth_of(threadIdx.x);
  if (threadIdx.x % 3 == 0) depth += depth_of(threadIdx.x + 7);
  masks[threadIdx.x] = __activemask();
  masks[threadIdx.x + 32] = depth_of(depth);
}

__global__ void print_formats() {
  printf("plain 100%%\n");
  printf("%d %u %#x %lld %c %hd\n", -1, 4000000000u, 255, -(1ll << 40), 'z', static_cast<short>(-2));
  printf("[%5d] [%-5d] [%05d] [%s] [%.2s]\n", 42, 42, 42, "text", "text");
  printf("%.3f %e %g\n", 1.5f, 12345.678, 0.25);
}

__global__ void print_threads() { printf("%d.%d\n", blockIdx.x, threadIdx.x); }
__global__ void require_below(unsigned limit) { assert(threadIdx.x < limit); }
__global__ void stop() { __trap(); }

static void recursion() { matches_host<recurse>(); }
static void function_pointers() { matches_host<call_by_pointer>(); }
static void virtual_calls() { matches_host<call_virtual>(); }
static void local_arrays() { matches_host<index_local_arrays>(); }

static void convergence_after_calls() {
  unsigned* masks;
  EXPECT_OK(cudaMallocManaged(&masks, 64 * sizeof(unsigned)));
  meet_after_calls<<<1, 32>>>(masks);
  EXPECT_OK(cudaDeviceSynchronize());
  for (int lane = 0; lane < 32; ++lane) EXPECT(masks[lane] == 0xFFFFFFFF);
}

static void struct_parameters() {
  const Record record{'a', 2.5, {1, -2, 3, -4, 5}, {6, 7, 8, 9}};
  int* results;
  EXPECT_OK(cudaMallocManaged(&results, kThreads * sizeof(int)));
  digest_parameter<<<1, kThreads>>>(3, record, results);
  EXPECT_OK(cudaDeviceSynchronize());
  for (int t = 0; t < kThreads; ++t)
    EXPECT(results[t] == 3 + digest(record, t) + digest(shifted(record, t), t));
}

static void printf_formats() {
  std::puts("before");
  print_formats<<<1, 1>>>();
  EXPECT_OK(cudaDeviceSynchronize());
  std::puts("after");
}

static void printf_threads() {
  print_threads<<<2, kThreads>>>();
  EXPECT_OK(cudaDeviceSynchronize());
}

static void failed_assert() {
  require_below<<<1, kThreads>>>(kThreads);
  EXPECT_OK(cudaDeviceSynchronize());
  require_below<<<1, kThreads>>>(kThreads - 1);
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
  cudaGetLastError();
  void* pointer;
  EXPECT(cudaMalloc(&pointer, 1) == cudaErrorAssert);
}

static void ignored_assert() { require_below<<<1, 1>>>(0); }

static void trap() {
  stop<<<1, 1>>>();
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
}

int main(int argc, char** argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(recursion), SCENARIO(function_pointers), SCENARIO(virtual_calls), SCENARIO(local_arrays),
       SCENARIO(convergence_after_calls), SCENARIO(struct_parameters), SCENARIO(printf_formats),
       SCENARIO(printf_threads), SCENARIO(failed_assert), SCENARIO(ignored_assert), SCENARIO(trap)});
}
