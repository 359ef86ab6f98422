"""Runs the scenarios of many_launches.cu."""

import unittest
from pathlib import Path

from harness import IS_SANITIZED, ProgramTest, line_of, run_scenario

SOURCE = Path(__file__).resolve().with_name("many_launches.cu")


class ManyLaunchesTest(ProgramTest):
    @unittest.skipIf(IS_SANITIZED, "AddressSanitizer holds back freed memory")
    def test_memory_stays_flat(self) -> None:
        for name in ("flat_updates", "flat_stores", "flat_atomics", "flat_memsets", "flat_two_streams"):
            with self.subTest(name):
                self.assert_clean(run_scenario(SOURCE, name))

    def test_old_order_still_counts(self) -> None:
        for name in ("ordered_by_old_events", "ordered_after_counts", "ordered_after_sifting"):
            with self.subTest(name):
                self.assert_clean(run_scenario(SOURCE, name))

    def test_old_accesses_still_race(self) -> None:
        for name, mark in (
            ("race_in_small_array", "// fill"),
            ("race_in_large_array", "// fill"),
            ("race_with_large_launch", "// fill"),
            ("race_with_last_count", "// count"),
            ("race_with_uncovered_store", "// fill"),
            ("race_with_covering_store", "// increment"),
        ):
            with self.subTest(name):
                self.assert_error(run_scenario(SOURCE, name), "data-race", SOURCE.name, line_of(SOURCE, mark))
