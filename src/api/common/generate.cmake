# Lists the entry points and error codes of the runtime and the driver, as the toolkit has them.
function(write_list file format)
  set(items ${ARGN})
  list(REMOVE_DUPLICATES items)
  list(TRANSFORM items REPLACE "^[^A-Za-z_]*(T )?([A-Za-z0-9_]+)[ =]*([0-9]*).*" "${format}\n")
  string(JOIN "" text ${items})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${file} CONTENT "${text}")
endfunction()

execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${WARPSAN_CUDA_RUNTIME}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T _*cuda[A-Za-z0-9_]+" runtime_calls "${symbols}")

# No toolkit has the driver itself, so its header is read.
file(READ ${WARPSAN_CUDA_INCLUDE}/cuda.h driver_header)
string(REGEX MATCHALL "(CUDAAPI|#define +cu[A-Za-z0-9_]+) +(__CUDA_API_PT..\\()?cu[A-Za-z0-9_]+" driver_calls
  "${driver_header}")
list(TRANSFORM driver_calls REPLACE ".*__CUDA_API_PTDS\\((.*)" "\\1_ptds")
list(TRANSFORM driver_calls REPLACE ".*__CUDA_API_PTSZ\\((.*)" "\\1_ptsz")
list(TRANSFORM driver_calls REPLACE ".* " "")
write_list(all_calls.inc "WARPSAN_CALL(\\2)" ${runtime_calls} ${driver_calls})

file(READ ${WARPSAN_CUDA_INCLUDE}/driver_types.h runtime_header)
string(REGEX MATCHALL "\n +cudaError[A-Za-z0-9]+ += +[0-9]+" errors "${runtime_header}")
write_list(error_names.inc "{\\3, \"\\2\"}," ${errors})
string(REGEX MATCHALL "\n +CUDA_(SUCCESS|ERROR_[A-Z0-9_]+) += +[0-9]+" errors "${driver_header}")
write_list(driver_error_names.inc "{\\3, \"\\2\"}," ${errors})
