// Inputs and results, and what the host makes of the inputs.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include "../cudart/scenario.h"

using Values = std::vector<int>;

inline Values random_values(size_t count, int limit = 1000) {
  static std::mt19937 generator;
  Values values(count);
  for (int& value : values) value = generator() % limit;
  return values;
}

inline int* on_device(const Values& values) {
  int* data = nullptr;
  EXPECT_OK(cudaMalloc(&data, values.size() * sizeof(int)));
  EXPECT_OK(cudaMemcpy(data, values.data(), values.size() * sizeof(int), cudaMemcpyDefault));
  return data;
}

// Left undefined, so that a result that was never written is reported.
inline int* room_for(size_t count) {
  int* data = nullptr;
  EXPECT_OK(cudaMalloc(&data, count * sizeof(int)));
  return data;
}

inline Values on_host(const int* data, size_t count) {
  Values values(count);
  EXPECT_OK(cudaMemcpy(values.data(), data, count * sizeof(int), cudaMemcpyDefault));
  return values;
}

inline int total(const Values& values) { return std::accumulate(values.begin(), values.end(), 0); }

inline Values running_totals(Values values) {
  std::partial_sum(values.begin(), values.end(), values.begin());
  return values;
}

inline Values sorted(Values values) {
  std::sort(values.begin(), values.end());
  return values;
}

struct IsOdd {
  __host__ __device__ bool operator()(int value) const { return value % 2 != 0; }
};

inline Values odd_ones(Values values) {
  values.erase(std::remove_if(values.begin(), values.end(), std::not_fn(IsOdd())), values.end());
  return values;
}
