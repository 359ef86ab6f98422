include(generate.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warpsan_api_common OBJECT ${sources})
target_include_directories(warpsan_api_common PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(warpsan_api_common PUBLIC warpsan_cuda warpsan_cuda_headers)
warpsan_build_in_batches(warpsan_api_common)
set_source_files_properties(entry_points.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
