warpsan_layer(check warpsan_order warpsan_report)

# The loops over lanes are left to the vectoriser.
set_source_files_properties(filter/cells.cpp
  PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
