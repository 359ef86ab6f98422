# Lists the runtime's entry points and error codes, as the toolkit has them.
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${WARPSAN_CUDA_RUNTIME}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T _*cuda[A-Za-z0-9_]+" calls "${symbols}")
list(TRANSFORM calls REPLACE " T (.*)" "WARPSAN_CALL(\\1)\n")
string(JOIN "" calls ${calls})
file(CONFIGURE OUTPUT all_calls.inc CONTENT "${calls}")

file(READ ${WARPSAN_CUDA_INCLUDE}/driver_types.h header)
string(REGEX MATCHALL "\n +cudaError[A-Za-z0-9]+ += +[0-9]+" errors "${header}")
list(TRANSFORM errors REPLACE "\n +([A-Za-z0-9]+) += +([0-9]+)" "{\\2, \"\\1\"},\n")
string(JOIN "" errors ${errors})
file(CONFIGURE OUTPUT error_names.inc CONTENT "${errors}")
