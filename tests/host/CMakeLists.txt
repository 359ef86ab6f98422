warpsan_program_tests(host)
