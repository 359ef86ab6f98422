add_library(thin_runtime MODULE thin_runtime.cpp)
target_link_libraries(thin_runtime PRIVATE warpsan_settings warpsan_cuda_headers ${CMAKE_DL_LIBS})
# With a symbol table, the simulator would take it for a static runtime and replace it.
target_link_options(thin_runtime PRIVATE -s)
set_target_properties(thin_runtime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

warpsan_program_tests(gpu)
