# Finds nvcc, and gives the headers of its toolkit as the target warpsan_cuda_headers.
find_program(WARPSAN_NVCC nvcc REQUIRED
  PATHS /usr/local/cuda/bin $ENV{HOME}/.cache/warpsan/toolkit/nvidia/cu13/bin
  DOC "The nvcc of a CUDA 13 toolkit")

file(REAL_PATH ${WARPSAN_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH nvcc_folder)
find_path(cuda_include cuda_runtime_api.h REQUIRED NO_CACHE NO_DEFAULT_PATH
  PATHS ${nvcc_folder}/../include ${nvcc_folder}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)

add_library(warpsan_cuda_headers INTERFACE)
target_include_directories(warpsan_cuda_headers SYSTEM INTERFACE ${cuda_include})
