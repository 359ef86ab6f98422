warpsan_program_tests(tmem)
