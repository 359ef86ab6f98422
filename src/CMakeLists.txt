# Each layer may use only the ones before it; `./dev lint` holds the includes to this order.
set(layers support source host ptx isa lower machine order report module check run explore cuda listing screen api gpu preload cli)

foreach(layer ${layers})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${layer}/CMakeLists.txt)
    add_subdirectory(${layer})
  endif()
endforeach()
