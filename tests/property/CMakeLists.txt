warpsan_unit_tests(property warpsan_run)

# Nearly all the reference's time goes on joining vector clocks, which is left to the vectoriser.
set_source_files_properties(reference_order.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
