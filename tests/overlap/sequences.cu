// Makes the calls that its arguments spell, for test_sequences.py. The first argument is the number of
// blocks.
//
//   launch:STREAM,OVERLAPS,EVENT,EARLY_READ,EARLY_WRITE,TRIGGER,WAITS,LATE_READ,READ_ONLY,LATE_WRITE
//   record:STREAM   wait:STREAM   synchronize:STREAM
#include <cstdio>
#include <cstdlib>

constexpr int kThreads = 32, kMostBlocks = 16, kBuffers = 6;

enum Trigger { kNever, kBeforeWait, kAfterWait };
enum Event { kNoEvent, kAtTrigger, kAtBlockStart, kLaunchCompletion };

// A buffer is given by its number, and none by -1.
struct Plan {
  int early_read, early_write, trigger, waits, late_read, is_read_only, late_write;
};

__device__ int buffers[kBuffers][kMostBlocks * kThreads];

// No two stores of a run have the same value.
__global__ void follow(Plan plan, int number) {
  const int id = blockIdx.x * kThreads + threadIdx.x;
  if (plan.early_read >= 0 && buffers[plan.early_read][id] < 0) __trap();
  if (plan.early_write >= 0) buffers[plan.early_write][id] = 2 * number;
  if (plan.trigger == kBeforeWait) cudaTriggerProgrammaticLaunchCompletion();
  if (plan.waits != 0) cudaGridDependencySynchronize();
  if (plan.trigger == kAfterWait) cudaTriggerProgrammaticLaunchCompletion();
  if (plan.late_read >= 0) {
    const int* word = &buffers[plan.late_read][id];
    if ((plan.is_read_only != 0 ? __ldg(word) : __ldcg(word)) < 0) __trap();
  }
  if (plan.late_write >= 0) buffers[plan.late_write][id] = 2 * number + 1;
}

int main(int argc, char** argv) {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  cudaEvent_t event;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  for (int number = 2; number < argc; ++number) {
    const char* call = argv[number];
    int stream, overlaps, kind;
    Plan plan;
    if (std::sscanf(call, "record:%d", &stream) == 1) cudaEventRecord(event, streams[stream]);
    if (std::sscanf(call, "wait:%d", &stream) == 1) cudaStreamWaitEvent(streams[stream], event);
    if (std::sscanf(call, "synchronize:%d", &stream) == 1) cudaStreamSynchronize(streams[stream]);
    if (std::sscanf(call, "launch:%d,%d,%d,%d,%d,%d,%d,%d,%d,%d", &stream, &overlaps, &kind, &plan.early_read,
                    &plan.early_write, &plan.trigger, &plan.waits, &plan.late_read, &plan.is_read_only,
                    &plan.late_write) != 10)
      continue;
    cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeProgrammaticStreamSerialization}, {}};
    attributes[0].val.programmaticStreamSerializationAllowed = overlaps;
    if (kind == kLaunchCompletion) {
      attributes[1].id = cudaLaunchAttributeLaunchCompletionEvent;
      attributes[1].val.launchCompletionEvent = {event, 0};
    } else if (kind != kNoEvent) {
      attributes[1].id = cudaLaunchAttributeProgrammaticEvent;
      attributes[1].val.programmaticEvent = {event, 0, kind == kAtBlockStart};
    }
    const cudaLaunchConfig_t config{dim3(std::atoi(argv[1])), dim3(kThreads), 0,
                                    streams[stream],          attributes,     2};
    cudaLaunchKernelEx(&config, follow, plan, number);
  }
  return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
