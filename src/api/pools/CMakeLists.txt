add_library(warpsan_api_pools OBJECT declare.cpp header.cpp nvtx.cpp)
target_link_libraries(warpsan_api_pools PUBLIC warpsan_cuda)
warpsan_build_in_batches(warpsan_api_pools)
