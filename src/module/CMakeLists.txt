find_package(PkgConfig REQUIRED)
pkg_check_modules(module_libraries REQUIRED IMPORTED_TARGET libzstd liblz4 libelf libxxhash)

warpsan_layer(module warpsan_machine warpsan_report PkgConfig::module_libraries)
warpsan_build_in_batches(warpsan_module)
# The command reads fatbins and saved launches too, and should not get the simulator along with them.
set_source_files_properties(fatbin.cpp ptxas_input.cpp saved/launch_reader.cpp saved/parts.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
