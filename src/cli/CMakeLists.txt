find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET libxxhash libelf)

warpsan_layer(cli warpsan_report warpsan_listing warpsan_cuda_headers CLI11::CLI11 PkgConfig::cli_libraries)
target_compile_definitions(warpsan_cli PUBLIC WARPSAN_VERSION="${PROJECT_VERSION}")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE sanitizer_runtime
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_compile_definitions(warpsan_cli PRIVATE WARPSAN_SANITIZER_RUNTIME="${sanitizer_runtime}")
endif()

add_executable(warpsan main.cpp)
add_executable(warpsan::warpsan ALIAS warpsan)
target_link_libraries(warpsan PRIVATE warpsan_cli)
add_dependencies(warpsan warpsan_preload)

# The build folder has the layout of an installation.
foreach(folder include/warpsan share/warpsan)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${folder}/*)
  foreach(file ${files})
    configure_file(${PROJECT_SOURCE_DIR}/${file} ${PROJECT_BINARY_DIR}/${file} COPYONLY)
  endforeach()
endforeach()
warpsan_build_in_batches(warpsan_cli)

# The command writes its own manual page and completions, from the declarations of its options.
set(help_files man/man1/warpsan.1 bash-completion/completions/warpsan zsh/site-functions/_warpsan)
list(TRANSFORM help_files PREPEND ${PROJECT_BINARY_DIR}/share/)
list(TRANSFORM help_files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE help_folders)
file(GLOB explanations ${PROJECT_BINARY_DIR}/share/warpsan/explain/*.txt)
add_custom_command(OUTPUT ${help_files}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${help_folders}
  COMMAND warpsan --dev-help-files ${help_files}
  DEPENDS warpsan ${explanations} COMMENT "Writing the manual page and the completions" VERBATIM)
add_custom_target(warpsan_help_files ALL DEPENDS ${help_files})
