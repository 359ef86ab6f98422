# Compiler settings shared by all our code.
add_library(warpsan_settings INTERFACE)
target_include_directories(warpsan_settings INTERFACE ${PROJECT_SOURCE_DIR}/src)
# A fused multiply-add that the PTX does not ask for would make results depend on the host.
target_compile_options(warpsan_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
  $<$<BOOL:${WARPSAN_WERROR}>:-Werror>)

# Left to itself g++ copies a register's lanes 16 bytes at a time, and the wider load that follows stalls.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mmove-max=512 WARPSAN_HAS_MOVE_MAX)
if(WARPSAN_HAS_MOVE_MAX)
  target_compile_options(warpsan_settings INTERFACE -mmove-max=512 -mstore-max=512)
endif()

check_cxx_compiler_flag(-mpopcnt WARPSAN_HAS_POPCNT)
target_compile_options(warpsan_settings INTERFACE $<$<BOOL:${WARPSAN_HAS_POPCNT}>:-mpopcnt -mprfchw>)

# For a target whose files are small, so that nearly all the time for each would go on the same headers.
function(warpsan_build_in_batches target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
endfunction()

# warpsan_api_layer(NAME) builds the entry points in the current folder as the objects of warpsan_NAME. NVIDIA's
# headers give those in streamed/ other names when each host thread has a default stream, so they are built twice.
function(warpsan_api_layer name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB streamed CONFIGURE_DEPENDS streamed/*.cpp)
  add_library(warpsan_${name} OBJECT ${sources} ${streamed})
  add_library(warpsan_${name}_per_thread OBJECT ${streamed})
  target_compile_definitions(warpsan_${name}_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
  set_target_properties(warpsan_${name}_per_thread PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(target warpsan_${name} warpsan_${name}_per_thread)
    target_link_libraries(${target} PUBLIC warpsan_cuda warpsan_cuda_headers)
    warpsan_build_in_batches(${target})
  endforeach()
endfunction()

# warpsan_layer(NAME [LIBRARY...]) builds the sources below the current folder as warpsan_NAME.
function(warpsan_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(warpsan_${name} STATIC ${sources})
  target_link_libraries(warpsan_${name} PUBLIC warpsan_settings ${ARGN})
endfunction()
