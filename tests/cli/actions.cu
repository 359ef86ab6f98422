// Performs the actions that its arguments name, in order, so that one build serves many tests.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int kThreads = 128;

__global__ void fill(int* out) { out[threadIdx.x] = threadIdx.x; }

__global__ void rotate(int* out) {
  __shared__ int tile[kThreads];
  tile[threadIdx.x] = out[threadIdx.x];                    // racing write
  out[threadIdx.x] = tile[(threadIdx.x + 32) % kThreads];  // racing read
}

__global__ void raise_flag(int* flag) {
  *flag = 1;  // same value
}

__global__ void take_tickets(int* counter, int* tickets) {
  tickets[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(counter, 1);
}

__global__ void increment(int* target) {
  *target += 1;  // wild access
}

__global__ void wait_for(volatile int* flag) {
  while (*flag == 0) {  // endless wait
  }
}

__global__ void churn(unsigned* out, unsigned long long passes) {
  unsigned value = threadIdx.x;
  if (threadIdx.x < 32) {
    for (unsigned long long pass = 0; pass < passes; ++pass) value = value * value + 1;  // long work
  }
  __syncthreads();  // after the work
  out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

// It takes for ever if the read overtakes the write.
__global__ void shorten_work(unsigned* state, unsigned passes) {
  if (threadIdx.x == 0) state[0] = passes;
  if (threadIdx.x != 32) return;
  const unsigned long long total = state[0] * 1ULL * state[0];  // overtaking read
  for (unsigned long long pass = 0; pass < total; ++pass) atomicAdd(state + 1, 1);
}

__global__ void copy_first(int* to, const int* from) { *to = *from; }

__global__ void texture_samples(cudaTextureObject_t texture, int* out) {
  asm("txq.num_samples.b32 %0, [%1];" : "=r"(*out) : "l"(texture));
}

// The order of the tickets shows the schedule.
static void print_tickets(int* data) {
  int tickets[kThreads];
  cudaMemset(data, 0, sizeof(int));
  take_tickets<<<2, kThreads / 2>>>(data, data + 1);
  cudaMemcpy(tickets, data + 1, sizeof tickets, cudaMemcpyDeviceToHost);
  for (const int ticket : tickets) std::printf("%d\n", ticket);
}

static void work_for_ever(int blocks) {
  unsigned* out;
  cudaMalloc(&out, blocks * kThreads * sizeof(unsigned));
  churn<<<1, kThreads>>>(out, 0);
  std::puts("working");
  std::fflush(stdout);
  churn<<<blocks, kThreads>>>(out, ~0ULL);
}

static void work_if_overtaken(int* data, unsigned passes) {
  cudaMemset(data, 0xFF, sizeof(int));
  std::puts("working");
  std::fflush(stdout);
  shorten_work<<<1, 64>>>(reinterpret_cast<unsigned*>(data), passes);
}

static void copy_out_unwritten(int* data) {
  int* unwritten;
  cudaMalloc(&unwritten, sizeof(int));
  copy_first<<<1, 1>>>(data, unwritten);
  int value;
  cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost);
}

static void allocate(size_t gigabytes) {
  void* memory;
  cudaMalloc(&memory, gigabytes << 30);
}

static void leave_child(int seconds) {
  if (fork() != 0) return;
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  sleep(seconds);
  _exit(0);
}

static void perform(const std::string& action, const std::string& value, int* data) {
  if (action == "fill") fill<<<1, kThreads>>>(data);
  if (action == "race") rotate<<<1, kThreads>>>(data);
  if (action == "note") raise_flag<<<2, kThreads>>>(data);
  if (action == "hang") wait_for<<<1, 1>>>(data + 2 * kThreads - 1);
  if (action == "wild") increment<<<1, 1>>>(reinterpret_cast<int*>(std::stoull(value, nullptr, 16)));
  if (action == "tickets") print_tickets(data);
  if (action == "texture") texture_samples<<<1, 1>>>(0, data);
  if (action == "graphics") cudaGraphicsUnregisterResource(nullptr);
  if (action == "say") std::puts(value.c_str());
  if (action == "echo") {
    for (int c; (c = std::getchar()) != EOF;) std::putchar(c);
  }
  if (action == "work") work_for_ever(std::stoi(value));
  if (action == "overtake") work_if_overtaken(data, std::stoul(value));
  if (action == "unwritten") copy_out_unwritten(data);
  if (action == "allocate") allocate(std::stoul(value));
  if (action == "handle") std::signal(SIGINT, [](int) {});
  if (action == "fork" && fork() == 0) std::exit(0);
  if (action == "fork") wait(nullptr);
  if (action == "child") leave_child(std::stoi(value));
  if (action == "exit") std::exit(std::stoi(value));
  if (action == "_exit") _exit(std::stoi(value));
  if (action == "signal") std::raise(std::stoi(value));
}

int main(int argc, char** argv) {
  int* data;
  cudaMalloc(&data, 2 * kThreads * sizeof(int));
  cudaMemset(data, 0, 2 * kThreads * sizeof(int));
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const size_t equals = argument.find('=');
    perform(argument.substr(0, equals), argument.substr(equals + 1), data);
    cudaDeviceSynchronize();
  }
}
