add_subdirectory(common)
add_subdirectory(runtime)
add_subdirectory(driver)
add_subdirectory(pools)
