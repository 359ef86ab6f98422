include(generate.cmake)
warpsan_api_layer(cudart)
set_source_files_properties(entry_points.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
