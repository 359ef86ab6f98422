warpsan_layer(check warpsan_machine)

# The loops over lanes are left to the vectoriser.
set_source_files_properties(race/access_check.cpp race/shadow.cpp race/sync.cpp
  PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
