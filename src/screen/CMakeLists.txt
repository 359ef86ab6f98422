# The code that runs on the GPU is written in CUDA, and its PTX is built into the library as text.
file(GLOB device_headers CONFIGURE_DEPENDS device/*.cuh)
foreach(name checks versions)
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
  add_custom_command(OUTPUT ${ptx}
    COMMAND ${WARPSAN_NVCC} -std=c++17 -ptx -rdc=true -arch=compute_75 -I ${PROJECT_SOURCE_DIR}/src
      ${CMAKE_CURRENT_SOURCE_DIR}/device/${name}.cu -o ${ptx}
    DEPENDS device/${name}.cu ${device_headers} cell.h layout.h VERBATIM)
  set_property(SOURCE device_code.cpp APPEND PROPERTY OBJECT_DEPENDS ${ptx})
endforeach()
set_source_files_properties(device_code.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})

warpsan_layer(screen warpsan_ptx warpsan_report)
warpsan_build_in_batches(warpsan_screen)
