find_package(Threads REQUIRED)

warpsan_layer(cuda warpsan_explore warpsan_host Threads::Threads ${CMAKE_DL_LIBS})
warpsan_build_in_batches(warpsan_cuda)
