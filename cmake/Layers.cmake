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
target_compile_options(warpsan_settings INTERFACE $<$<BOOL:${WARPSAN_HAS_POPCNT}>:-mpopcnt>)

# warpsan_layer(NAME [LIBRARY...]) builds the sources below the current folder as warpsan_NAME.
function(warpsan_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(warpsan_${name} STATIC ${sources})
  target_link_libraries(warpsan_${name} PUBLIC warpsan_settings ${ARGN})
endfunction()
