# A project as a user would write it: CMake's defaults, and nothing for warpsan.
cmake_minimum_required(VERSION 3.25)
project(shapes LANGUAGES CXX CUDA)
option(REPAIRED "Add the barrier that the reversal lacks" OFF)

find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

add_executable(shapes_test shapes_test.cpp kernels.cu steps.cu)
set_target_properties(shapes_test PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
set_source_files_properties(steps.cu PROPERTIES COMPILE_DEFINITIONS REPAIRED=$<BOOL:${REPAIRED}>)
target_link_libraries(shapes_test PRIVATE GTest::gtest_main)
gtest_discover_tests(shapes_test)
