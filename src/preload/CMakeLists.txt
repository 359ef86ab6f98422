# What `warpsan run` preloads. libwarpsan.so has the simulator and all of runtime 13 and the driver. Its symbols have
# no version, so they answer for any. The other libraries take the names of NVIDIA's, to keep those out.
function(warpsan_preloaded target name version_script)
  add_library(${target} SHARED ${ARGN})
  file(CONFIGURE OUTPUT ${target}.map CONTENT "${version_script}")
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map
    LINKER:--no-undefined LINKER:-Bsymbolic LINKER:--no-as-needed)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${name} BUILD_RPATH_USE_ORIGIN ON)
  add_dependencies(warpsan_preload ${target})
endfunction()

add_custom_target(warpsan_preload)
set(c_library free realloc munmap sigaction signal sigprocmask pthread_sigmask getrandom
  read* pread* recv* fread __*_chk write* pwrite* send* fwrite)
warpsan_preloaded(warpsan_core libwarpsan.so
  "{ global: cu*; __cuda*; __gmon_start__; warpsan_*; InitializeInjectionNvtx*; ${c_library}; local: *; };"
  static_runtime.cpp launch.cpp launch_arguments.cpp c_library.cpp)
# A program with an allocator of its own has to serve our calls of these too.
target_link_options(warpsan_core PRIVATE LINKER:--export-dynamic-symbol=free LINKER:--export-dynamic-symbol=realloc)
target_link_libraries(warpsan_core PRIVATE warpsan_api_common warpsan_runtime warpsan_runtime_per_thread
  warpsan_driver warpsan_driver_per_thread warpsan_api_pools)

warpsan_preloaded(warpsan_runtime_12 libcudart.so.12 "libcudart.so.12 { global: cuda*; local: *; };" runtime_12.cpp)
warpsan_preloaded(warpsan_runtime_13 libcudart.so.13 "libcudart.so.13 { local: *; };" empty.cpp)
warpsan_preloaded(warpsan_driver_1 libcuda.so.1 "{ local: *; };" empty.cpp)

# For `--gpu`, in place of all of those.
warpsan_preloaded(warpsan_gpu_front libwarpsan-gpu.so "{ global: cu*; dlsym; local: *; };" empty.cpp)
target_link_libraries(warpsan_gpu_front PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,warpsan_gpu>)

add_executable(warpsan_launcher launcher.cpp)
set_target_properties(warpsan_launcher PROPERTIES OUTPUT_NAME launcher BUILD_RPATH_USE_ORIGIN ON
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_dependencies(warpsan_preload warpsan_launcher)

foreach(target warpsan_runtime_12 warpsan_runtime_13 warpsan_driver_1 warpsan_launcher)
  target_link_libraries(${target} PRIVATE warpsan_core warpsan_settings warpsan_cuda_headers ${CMAKE_DL_LIBS})
endforeach()

# A linker script, for `-lcuda`.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/lib/warpsan/libcuda.so CONTENT "INPUT(libwarpsan.so)\n")
