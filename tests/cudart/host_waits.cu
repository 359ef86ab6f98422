// Kernels that wait for the host, with and without anyone there to end the wait.
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "scenario.h"

__global__ void await(volatile int* flag) {
  while (*flag == 0) {}  // the wait
}

__global__ void await_with_atomics(int* flag) {
  while (atomicAdd(flag, 0) == 0) {}
}

__global__ void await_shared() {
  __shared__ volatile int flag;
  flag = 0;
  while (flag == 0) {}  // the wait within the block
}

__global__ void await_by_clock(volatile int* flag, int* in_time, long long limit) {
  for (const long long start = clock64(); *flag == 0;) {
    if (clock64() - start > limit) return;
  }
  *in_time = 1;
}

__global__ void await_by_naps(volatile int* flag, int* in_time, long long limit) {
  constexpr int kNap = 1'000'000;
  for (long long waited = 0; *flag == 0; waited += kNap) {
    if (waited > limit) return;
    __nanosleep(kNap);
  }
  *in_time = 1;
}

__global__ void await_by_count(volatile int* flag, int* in_time, long long limit) {
  constexpr int kNanosecondsPerTry = 1000;
  for (long long waited = 0; *flag == 0; waited += kNanosecondsPerTry) {
    if (waited > limit) return;
  }
  *in_time = 1;
}

__global__ void set(int* flag) { atomicExch(flag, 1); }

__global__ void race_and_churn(unsigned* out, bool races) {
  if (races) out[32] = threadIdx.x;  // the race
  unsigned value = 1;
  for (unsigned long long i = 0; i < 1ULL << 60; ++i) value = value * value + i;
  out[threadIdx.x] = value;
}

constexpr long long kMinute = 60'000'000'000;
constexpr useconds_t kMoment = 300'000;

static int* device_word(size_t count = 1) {
  int* word;
  EXPECT_OK(cudaMalloc(&word, count * sizeof(int)));
  EXPECT_OK(cudaMemset(word, 0, count * sizeof(int)));
  EXPECT_OK(cudaStreamSynchronize(nullptr));
  return word;
}

static int* pinned_word() {
  int* word;
  EXPECT_OK(cudaMallocHost(&word, sizeof(int)));
  *word = 0;
  return word;
}

static int value_of(const int* word) {
  int value;
  EXPECT_OK(cudaMemcpy(&value, word, sizeof value, cudaMemcpyDefault));
  return value;
}

static cudaStream_t new_stream() {
  cudaStream_t stream;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

static void* shared_page() {
  return mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void start_heartbeat() {
  std::thread heartbeat([] {
    for (;;) usleep(10'000);
  });
  pthread_setname_np(heartbeat.native_handle(), "heartbeat");
  heartbeat.detach();
}

static void start_idle_workers() {
  static auto* const work = new std::promise<void>;
  std::thread([] { work->get_future().wait(); }).detach();
  std::thread([] { pause(); }).detach();
}

static void expect_hang() {
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchTimeout);  // the blocked call
}

static void exit_on_alarm() {
  std::signal(SIGALRM, [](int) { std::exit(0); });
  ualarm(kMoment, 0);
}

// Waits that never end.

static void shared_memory_beside_a_live_thread() {
  start_heartbeat();
  await_shared<<<1, 1>>>();
  expect_hang();
}

static void shared_memory_beside_a_wait_for_the_host() {
  start_heartbeat();
  await<<<1, 1, 0, new_stream()>>>(pinned_word());
  await_shared<<<1, 1>>>();
  expect_hang();
}

static void pinned_memory_beside_idle_threads() {
  start_idle_workers();
  await<<<1, 1>>>(pinned_word());
  expect_hang();
}

static void device_memory_beside_a_handler() {
  std::signal(SIGUSR1, [](int) {});
  await<<<1, 1>>>(device_word());
  expect_hang();
}

static void device_memory_in_a_forked_child() {
  if (fork() == 0) {
    await<<<1, 1>>>(device_word());
    return expect_hang();
  }
  wait(nullptr);
}

static void device_memory_beside_a_live_thread() {
  start_idle_workers();
  start_heartbeat();
  await<<<1, 1>>>(device_word());
  expect_hang();
}

static void device_memory_while_the_host_polls() {
  await<<<1, 1>>>(device_word());
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) usleep(1000);
}

static void pinned_memory_beside_a_live_thread() {
  start_heartbeat();
  await<<<1, 1>>>(pinned_word());
  expect_hang();
}

static void pinned_memory_beside_a_handler() {
  std::signal(SIGUSR1, [](int) {});
  await<<<1, 1>>>(pinned_word());
  expect_hang();
}

static void memory_of_several_processes() {
  void* page = shared_page();
  EXPECT_OK(cudaHostRegister(page, 64, cudaHostRegisterMapped));
  await<<<1, 1>>>(static_cast<int*>(page));
  expect_hang();
}

static void host_sleeps_for_a_function_behind_the_hang() {
  static std::promise<void> done;
  await<<<1, 1>>>(device_word());
  EXPECT_OK(cudaLaunchHostFunc(
      nullptr, [](void*) { done.set_value(); }, nullptr));
  done.get_future().wait();
}

static void host_function_never_returns() {
  static auto* const never = new std::promise<void>;
  set<<<1, 1>>>(device_word());
  EXPECT_OK(cudaLaunchHostFunc(
      nullptr, [](void*) { never->get_future().wait(); }, nullptr));
  expect_hang();
}

// Waits that end.

static void ended_by_a_handler() {
  static volatile int* flag = pinned_word();
  std::signal(SIGALRM, [](int) { *flag = 1; });
  await<<<1, 1>>>(flag);
  ualarm(kMoment, 0);
  EXPECT_OK(cudaDeviceSynchronize());
}

static void ended_by_a_thread_that_another_process_wakes() {
  auto* semaphore = static_cast<sem_t*>(shared_page());
  sem_init(semaphore, 1, 0);
  if (fork() == 0) {
    usleep(2 * kMoment);
    _exit(sem_post(semaphore));
  }
  int* flag = device_word();
  await<<<1, 1>>>(flag);
  std::thread setter([&] {
    sem_wait(semaphore);
    set<<<1, 1, 0, new_stream()>>>(flag);
  });
  EXPECT_OK(cudaDeviceSynchronize());
  setter.join();
  wait(nullptr);
}

template <typename Kernel, typename Set>
static void expect_in_time(Kernel kernel, int* flag, const Set& set_flag) {
  int* in_time = device_word();
  kernel<<<1, 1>>>(flag, in_time, kMinute / 6);
  std::thread setter([&] {
    usleep(kMoment);
    set_flag(flag);
  });
  EXPECT(value_of(in_time) == 1);
  setter.join();
}

static void watchdog_that_naps() {
  expect_in_time(await_by_naps, pinned_word(), [](volatile int* flag) { *flag = 1; });
}

static void watchdog_that_counts() {
  expect_in_time(await_by_count, pinned_word(), [](volatile int* flag) { *flag = 1; });
}

static void watchdog_on_device_memory() {
  expect_in_time(await_by_clock, device_word(), [](int* flag) { set<<<1, 1, 0, new_stream()>>>(flag); });
}

static void watchdog_while_the_host_polls() {
  int *flag = pinned_word(), *in_time = device_word();
  await_by_clock<<<1, 1>>>(flag, in_time, kMinute);
  for (int poll = 0; poll < 2000; ++poll) EXPECT(cudaStreamQuery(nullptr) == cudaErrorNotReady);
  *static_cast<volatile int*>(flag) = 1;
  EXPECT(value_of(in_time) == 1);
}

// In real time it would outlast the test.
static void watchdog_with_nobody_to_wait_for() {
  int* in_time = device_word();
  await_by_clock<<<1, 1>>>(pinned_word(), in_time, 20 * kMinute);
  EXPECT(value_of(in_time) == 0);
}

// A poll that meets a copy.

static void stop_with(size_t words, void (*kernel)(int*)) {
  const int ones[4] = {1, 1, 1, 1};
  int* flag = device_word(4);
  kernel<<<2, 32, 0, new_stream()>>>(flag);
  EXPECT_OK(cudaMemcpyAsync(flag, ones, words * sizeof(int), cudaMemcpyHostToDevice, new_stream()));
  EXPECT_OK(cudaDeviceSynchronize());
}

static void stopped_by_one_word() { stop_with(1, await_with_atomics); }
static void stopped_by_four_words() { stop_with(4, await_with_atomics); }

static void flag_set_ahead_of_the_launch() {
  int* flag = device_word();
  EXPECT_OK(cudaMemsetAsync(flag, 1, sizeof(int), new_stream()));
  await<<<1, 1, 0, new_stream()>>>(flag);
  EXPECT_OK(cudaDeviceSynchronize());
}

// Handlers that call `exit`.

static void churn_until_the_alarm(bool races) {
  auto* out = reinterpret_cast<unsigned*>(device_word(33));
  exit_on_alarm();
  race_and_churn<<<1, 32>>>(out, races);
  cudaDeviceSynchronize();
}

static void exit_during_a_racy_kernel() { churn_until_the_alarm(true); }
static void exit_during_a_sound_kernel() { churn_until_the_alarm(false); }

static void exit_on_another_thread() {
  start_heartbeat();
  churn_until_the_alarm(true);
}

static void exit_during_a_wait() {
  static int* memory = device_word();
  std::atexit([] { cudaFree(memory); });
  await<<<1, 1>>>(pinned_word());
  exit_on_alarm();
  cudaDeviceSynchronize();
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(shared_memory_beside_a_live_thread),
                       SCENARIO(shared_memory_beside_a_wait_for_the_host),
                       SCENARIO(pinned_memory_beside_idle_threads),
                       SCENARIO(device_memory_beside_a_handler),
                       SCENARIO(device_memory_in_a_forked_child),
                       SCENARIO(device_memory_beside_a_live_thread),
                       SCENARIO(device_memory_while_the_host_polls),
                       SCENARIO(pinned_memory_beside_a_live_thread),
                       SCENARIO(pinned_memory_beside_a_handler),
                       SCENARIO(memory_of_several_processes),
                       SCENARIO(host_sleeps_for_a_function_behind_the_hang),
                       SCENARIO(host_function_never_returns),
                       SCENARIO(ended_by_a_handler),
                       SCENARIO(ended_by_a_thread_that_another_process_wakes),
                       SCENARIO(watchdog_that_naps),
                       SCENARIO(watchdog_that_counts),
                       SCENARIO(watchdog_on_device_memory),
                       SCENARIO(watchdog_while_the_host_polls),
                       SCENARIO(watchdog_with_nobody_to_wait_for),
                       SCENARIO(stopped_by_one_word),
                       SCENARIO(stopped_by_four_words),
                       SCENARIO(flag_set_ahead_of_the_launch),
                       SCENARIO(exit_during_a_racy_kernel),
                       SCENARIO(exit_during_a_sound_kernel),
                       SCENARIO(exit_on_another_thread),
                       SCENARIO(exit_during_a_wait)});
}
