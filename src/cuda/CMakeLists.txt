find_package(Threads REQUIRED)

warpsan_layer(cuda warpsan_explore Threads::Threads ${CMAKE_DL_LIBS})
warpsan_build_in_batches(warpsan_cuda)
