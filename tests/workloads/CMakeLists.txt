# Each workload must come out clean, with the checksum that a GPU gives. Times are not judged.

file(GLOB workloads CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/bench/workloads/*.cu ${PROJECT_SOURCE_DIR}/bench/growth/*.cu)
foreach(workload ${workloads})
  cmake_path(GET workload STEM name)
  add_test(NAME workloads/${name}
    COMMAND Python3::Interpreter -m tools.bench --build ${PROJECT_BINARY_DIR} --runs 0 --jobs 3 ${name}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

warpsan_program_tests(workloads)
