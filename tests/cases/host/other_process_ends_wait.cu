// Correct. A kernel waits for a flag in registered shared memory, which a child process sets after half a
// second. In FIXED the parent waits for the child before it waits for the device.
// CHECK: => clean
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

__global__ void wait_for(volatile int* flag, int* out) {
  while (*flag == 0) {}  // SITE
  *out = 1;
}

int main() {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int launched[2];
  if (pipe(launched) != 0) return 1;
  if (fork() == 0) {
    char byte;
    close(launched[1]);
    if (read(launched[0], &byte, 1) != 0) _exit(1);
    usleep(500000);
    *(volatile int*)page = 1;
    _exit(0);
  }
  int got = 0, *flag, *out;
  TRY(cudaHostRegister(page, 4096, cudaHostRegisterMapped));
  TRY(cudaHostGetDevicePointer(&flag, page, 0));
  TRY(cudaMalloc(&out, sizeof got));
  wait_for<<<1, 1>>>(flag, out);
  close(launched[1]);
#ifdef FIXED
  wait(nullptr);
#endif
  cudaError_t status = cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
  wait(nullptr);
  return status != cudaSuccess || got != 1;
}
