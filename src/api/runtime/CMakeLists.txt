include(generate.cmake)
warpsan_api_layer(runtime)
set_source_files_properties(entry_points.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
