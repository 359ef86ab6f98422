find_package(PkgConfig REQUIRED)
pkg_check_modules(gpu_libraries REQUIRED IMPORTED_TARGET libxxhash)

warpsan_layer(gpu warpsan_screen warpsan_explore warpsan_cuda_headers PkgConfig::gpu_libraries ${CMAKE_DL_LIBS})
warpsan_build_in_batches(warpsan_gpu)
set_source_files_properties(hooks/contexts.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
