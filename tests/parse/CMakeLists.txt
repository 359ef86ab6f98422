warpsan_unit_tests(parse warpsan_ptx)
