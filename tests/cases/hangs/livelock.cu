// A thread takes a lock, finds no work, lets go and starts again, one step in each pass of its loop. The
// lock keeps changing, yet the whole state comes round every three passes, and no thread is left to add work.
// CHECK: => deadlock
// CHECK: --model lockstep => deadlock
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

struct Queue {
  int lock, work;
};

enum Step { TAKE, LOOK, LET_GO, DONE };

__global__ void consume(Queue* queue, Step step) {
  if (threadIdx.x == 32) {
#ifdef FIXED
    atomicAdd(&queue->work, 1);
#endif
  }
  if (threadIdx.x != 0) return;
  while (step != DONE) {
    int* word = step == LOOK ? &queue->work : &queue->lock;
    const int old = atomicExch(word, step == TAKE);  // SITE
    step = step == LOOK && old != 0 ? DONE : static_cast<Step>((step + 1) % DONE);
  }
}

int main() {
  Queue* queue;
  if (cudaMalloc(&queue, sizeof *queue) != cudaSuccess) return 1;
  if (cudaMemset(queue, 0, sizeof *queue) != cudaSuccess) return 1;
  consume<<<1, 64>>>(queue, TAKE);
  return cudaDeviceSynchronize() != cudaSuccess;
}
