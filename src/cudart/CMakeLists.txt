# The stand-in for NVIDIA's libcudart.so.13, which `warpsan run` preloads.
include(generate.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB streamed CONFIGURE_DEPENDS streamed/*.cpp)

# NVIDIA's header gives the calls in streamed/ other names when each host thread has a default stream.
add_library(warpsan_cudart_per_thread OBJECT ${streamed})
target_compile_definitions(warpsan_cudart_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
target_link_libraries(warpsan_cudart_per_thread PRIVATE warpsan_engine warpsan_cuda_headers)
set_target_properties(warpsan_cudart_per_thread PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(warpsan_cudart SHARED ${sources} ${streamed})
target_include_directories(warpsan_cudart PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(warpsan_cudart PRIVATE warpsan_cudart_per_thread warpsan_engine warpsan_cuda_headers)
target_link_options(warpsan_cudart PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined LINKER:-Bsymbolic)
set_target_properties(warpsan_cudart PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
