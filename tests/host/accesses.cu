// Loads and stores by host code, beside copies and kernels.
#include <algorithm>
#include <future>
#include <numeric>
#include <thread>
#include <vector>

#include "scenarios.cuh"

SCENARIO(race, last_byte_of_a_download) {
  auto* bytes = pinned<volatile char>();
  download(const_cast<char*>(bytes), 5);
  sink = bytes[4];  // BLAMED
}

SCENARIO(clean, bytes_beside_a_download) {
  auto* bytes = pinned<volatile char>();
  download(const_cast<char*>(bytes) + 3, 6);
  bytes[2] = 7;
  bytes[9] = bytes[2] + 1;
  wait();
  CHECK(bytes[2] == 7 && bytes[3] == 1 && bytes[9] == 8);
}

SCENARIO(race, wide_load_reaches_into_a_download) {
  int* words = pinned();
  download(reinterpret_cast<char*>(words) + 7, 1);
  sink = *reinterpret_cast<volatile long*>(words) != 0;  // BLAMED
}

SCENARIO(clean, reads_of_an_upload) {
  int* words = pinned();
  std::iota(words, words + kCount, 0);
  upload(words);
  CHECK(std::accumulate(words, words + kCount, 0) == kCount * (kCount - 1) / 2);
}

SCENARIO(race, memset_of_an_upload) {
  int* words = pinned();
  upload(words);
  std::memset(words, 1, sink + kBytes);  // BLAMED
}

SCENARIO(race, large_memcpy_over_an_upload) {
  constexpr size_t kLarge = 1 << 20;
  auto* bytes = pinned<char>(kLarge);
  const std::vector<char> ones(kLarge, 1);
  upload(bytes + kLarge / 2);
  std::memcpy(bytes, ones.data(), sink + kLarge);  // BLAMED
  CHECK(std::count(bytes, bytes + kLarge, 1) == kLarge);
}

SCENARIO(clean, library_routines_beside_a_download) {
  constexpr size_t kGap = 3000;
  auto* bytes = pinned<char>(8192);
  std::vector<char> pattern(kGap);
  std::iota(pattern.begin(), pattern.end(), 1);
  download(bytes + kGap);
  for (const size_t size : {1, 3, 7, 15, 31, 33, 63, 100, 257, 2999, 3000}) {
    char* const at = bytes + kGap - size;
    std::memset(at, 9, sink + size);
    CHECK(at[0] == 9 && at[size - 1] == 9);
    std::memcpy(at, pattern.data(), sink + size);
    CHECK(std::memcmp(at, pattern.data(), sink + size) == 0);
    std::memmove(at, at + size / 2, sink + size / 2);
  }
}

SCENARIO(clean, double_buffering_within_a_page) {
  int* halves = pinned(2 * kBytes);
  cudaEvent_t uploaded[2];
  for (cudaEvent_t& event : uploaded) cudaEventCreate(&event);
  for (int step = 0; step < 6; ++step) {
    int* const half = halves + step % 2 * kCount;
    cudaEventSynchronize(uploaded[step % 2]);
    for (int i = 0; i < kCount; ++i) half[i] = step * i + half[i] / 2;
    upload(half);
    cudaEventRecord(uploaded[step % 2], stream);
  }
}

SCENARIO(race, wait_for_the_wrong_stream) {
  int* words = pinned();
  download(words, kBytes, another_stream());
  wait();
  sink = words[3];  // BLAMED
}

SCENARIO(race, event_recorded_too_early) {
  int* words = pinned();
  cudaEvent_t done;
  cudaEventCreate(&done);
  cudaEventRecord(done, stream);
  download(words);
  cudaEventSynchronize(done);
  sink = words[3];  // BLAMED
}

SCENARIO(race, padding_is_no_part_of_a_pitched_copy) {
  int* rows = pinned();
  cudaMemcpy2DAsync(rows, 64, counting, 16, 16, 4, cudaMemcpyDeviceToHost, stream);
  rows[4] = 1;
  rows[16 + 3] = 1;  // BLAMED
  sink = rows[16 + 3];
}

__global__ void fill_even(int* out) { out[2 * (blockIdx.x * blockDim.x + threadIdx.x)] = 1; }

SCENARIO(clean, words_between_a_large_kernels) {
  constexpr int kThreads = 64 * 256;
  int* words = managed(2 * kThreads * sizeof(int));
  fill_even<<<64, 256, 0, stream>>>(words);
  for (int i = 0; i < kThreads; i += 97) words[2 * i + 1] = words[2 * i + 1] + 2;
  wait();
  CHECK(words[0] == 1 && words[1] == 2);
}

SCENARIO(race, one_word_of_a_large_kernel) {
  int* words = managed(2 * 64 * 256 * sizeof(int));
  fill_even<<<64, 256, 0, stream>>>(words);
  sink = words[20000];  // BLAMED
}

SCENARIO(race, input_of_a_kernel_is_reused) {
  int* words = managed();
  copy_ints<<<1, kCount, 0, stream>>>(scratch, words);
  words[200] = 5;  // BLAMED
}

__managed__ int result;
__global__ void set_result() { result = 3; }

SCENARIO(race, managed_variable) {
  set_result<<<1, 1, 0, stream>>>();
  sink = result;  // BLAMED
}

SCENARIO(race, another_thread_refills) {
  int* words = pinned();
  upload(words);
  std::thread([&] {
    words[0] = 1;  // BLAMED
  }).join();
}

SCENARIO(clean, threads_beside_a_download) {
  int* words = pinned(2 * kBytes);
  download(words);
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 500; ++i) __atomic_fetch_add(words + kCount, 1, __ATOMIC_RELAXED);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(words[kCount] == 2000);
}

SCENARIO(race, store_ahead_of_work_that_is_still_queued) {
  int* words = pinned();
  cudaLaunchHostFunc(
      stream, [](void*) {}, nullptr);
  upload(words);
  words[1] = 1;  // BLAMED
  wait();
}

SCENARIO(race, queued_host_function_is_no_wait) {
  int* words = pinned();
  download(words);
  cudaLaunchHostFunc(
      stream, [](void*) {}, nullptr);
  sink = words[1];  // BLAMED
}

SCENARIO(clean, host_functions_fill_and_drain) {
  static int* words = pinned();
  static int total = 0;
  for (int round = 0; round < 3; ++round) {
    cudaLaunchHostFunc(
        stream, [](void*) { std::fill_n(words, kCount, total + 1); }, nullptr);
    upload(words);
    download(words);
    cudaLaunchHostFunc(
        stream, [](void*) { total += words[1]; }, nullptr);
  }
  wait();
  CHECK(total == 6);
}

SCENARIO(race, host_function_on_the_wrong_stream) {
  static int* words = pinned();
  download(words, kBytes, another_stream());
  const auto use = [](void*) {
    sink = words[1];  // BLAMED
  };
  cudaLaunchHostFunc(stream, use, nullptr);
  wait();
}

SCENARIO(race, graph_is_not_waited_for) {
  int* words = pinned();
  cudaGraph_t graph;
  cudaGraphExec_t launchable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  download(words);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&launchable, graph);
  cudaGraphLaunch(launchable, stream);
  sink = words[1];  // BLAMED
}

__global__ void fail(int* out) {
  *out = 1;
  __trap();
}

SCENARIO(clean, memory_after_a_failed_launch) {
  int* words = managed();
  fail<<<1, 1, 0, stream>>>(words);
  CHECK(cudaDeviceSynchronize() != cudaSuccess);
  sink = words[0];
  cudaDeviceReset();
}

template <typename T>
T* registered(T* memory, size_t bytes) {
  CHECK(cudaHostRegister(memory, bytes, cudaHostRegisterDefault) == cudaSuccess);
  return memory;
}

SCENARIO(race, small_registered_vector) {
  std::printf("this allocates the buffer of the standard output\n");
  auto* words = new std::vector<int>(kCount);
  download(registered(words->data(), kBytes));
  sink = (*words)[7];  // BLAMED
}

SCENARIO(race, large_registered_block) {
  int* words = registered(static_cast<int*>(std::calloc(1 << 20, 1)), 1 << 20);
  upload(words + 100000);
  words[100001] = 1;  // BLAMED
}

SCENARIO(race, registered_global) {
  static int words[kCount];
  download(registered(words, kBytes));
  sink = words[7];  // BLAMED
}

SCENARIO(race, registered_local_array) {
  int words[kCount] = {};
  upload(registered(words, kBytes));
  words[7] = 1;
  cudaStreamSynchronize(stream);  // BLAMED
  cudaHostUnregister(words);
}

SCENARIO(race, registered_block_is_freed) {
  void* words = std::calloc(kBytes, 1);
  upload(registered(words, kBytes));
  std::free(words);  // BLAMED
  wait();
}

SCENARIO(clean, heap_beside_a_registered_vector) {
  std::vector<int> before(10, 1);
  std::vector<int> words(kCount);
  std::vector<int> after(10, 2);
  download(registered(words.data(), kBytes));
  before[9] += after[0];
  std::vector<std::string> texts(100, std::string(50, 'x'));
  FILE* file = std::tmpfile();
  CHECK(std::fprintf(file, "%s", texts[99].c_str()) == 50 && std::fclose(file) == 0);
  CHECK(std::printf("%d\n", before[9]) == 2 && std::fflush(stdout) == 0);
  wait();
  CHECK(words[7] == 8);
  cudaHostUnregister(words.data());
}
