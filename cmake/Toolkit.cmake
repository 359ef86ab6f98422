# Finds nvcc and its toolkit's runtime, and gives the toolkit's headers as the target warpsan_cuda_headers.
find_program(WARPSAN_NVCC nvcc REQUIRED
  PATHS /usr/local/cuda/bin $ENV{HOME}/.cache/warpsan/toolkit/nvidia/cu13/bin
  DOC "The nvcc of a CUDA 13 toolkit")
file(REAL_PATH ${WARPSAN_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH nvcc_folder)
set(toolkit_roots ${nvcc_folder}/.. ${nvcc_folder}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_path(WARPSAN_CUDA_INCLUDE cuda_runtime_api.h REQUIRED NO_CACHE NO_DEFAULT_PATH
  PATHS ${toolkit_roots} PATH_SUFFIXES include)
find_file(WARPSAN_CUDA_RUNTIME libcudart.so.13 REQUIRED NO_CACHE NO_DEFAULT_PATH
  PATHS ${toolkit_roots} PATH_SUFFIXES lib64 lib)

add_library(warpsan_cuda_headers INTERFACE)
target_include_directories(warpsan_cuda_headers SYSTEM INTERFACE ${WARPSAN_CUDA_INCLUDE})
