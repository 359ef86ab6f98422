warpsan_layer(isa warpsan_support)

# The loops over lanes are left to the vectoriser. It may compute both arms of a choice between floats only
# if nothing watches the exception flags.
target_compile_options(warpsan_isa PRIVATE -fno-trapping-math $<$<NOT:$<CONFIG:Debug>>:-O3>)
