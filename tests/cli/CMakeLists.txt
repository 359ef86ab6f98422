find_package(Python3 REQUIRED COMPONENTS Interpreter)

# warpsan_program_tests(NAME) registers each test_TOPIC.py of the current folder as NAME/TOPIC.
function(warpsan_program_tests name)
  set(environment PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR} WARPSAN_TEST_BUILD=${PROJECT_BINARY_DIR}
    WARPSAN_TEST_NVCC=${WARPSAN_NVCC})
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
  foreach(file ${files})
    string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" topic ${file})
    add_test(NAME ${name}/${topic} COMMAND Python3::Interpreter -m unittest ${file}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name}/${topic} PROPERTIES ENVIRONMENT "${environment}")
  endforeach()
endfunction()

warpsan_program_tests(cli)
