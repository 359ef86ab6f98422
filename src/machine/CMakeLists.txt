warpsan_layer(machine warpsan_lower)

# The loops over lanes are left to the vectoriser.
target_compile_options(warpsan_machine PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
