// Two streams store to one word, with thousands of other launches between the stores or after them. That
// must change neither verdict: equal values are a note, and different ones an error.
// CHECK: => data-race
// CHECK: -DFIXED => clean

constexpr int kLaunches = 3000;

__global__ void count(int* counter) { *counter += 1; }

__global__ void store(int* word, int value) { *word = value; }  // SITE

int main() {
  int got[2], *words;
  cudaMalloc(&words, sizeof got);
  cudaMemset(words, 0, sizeof got);
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  store<<<1, 1, 0, second>>>(words + 1, 1);
  for (int i = 0; i < kLaunches; ++i) count<<<1, 1, 0, first>>>(words);
#ifdef FIXED
  store<<<1, 1, 0, first>>>(words + 1, 1);
#else
  store<<<1, 1, 0, first>>>(words + 1, 2);
#endif
  for (int i = 0; i < kLaunches; ++i) count<<<1, 1, 0, first>>>(words);
  cudaMemcpy(got, words, sizeof got, cudaMemcpyDeviceToHost);
  return got[0] != 2 * kLaunches || got[1] != 1;
}
