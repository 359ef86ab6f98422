find_package(nlohmann_json REQUIRED)

warpsan_layer(diag warpsan_support)
target_link_libraries(warpsan_diag PRIVATE nlohmann_json::nlohmann_json)
warpsan_build_in_batches(warpsan_diag)
