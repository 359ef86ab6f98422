#include "api/common/error_texts.h"
#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

const char* cudaGetErrorName(cudaError_t error) { return runtime_error_name(error); }

const char* cudaGetErrorString(cudaError_t error) { return error_description(error); }

cudaError_t cudaPeekAtLastError() {
  with_system([](System& system) {
    system.note_last_error_read();
    return system.timeline().sticky_error();
  });
  return last_error();
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  last_error() = cudaSuccess;
  return error;
}
