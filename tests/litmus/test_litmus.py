"""Runs each table's tests in every setting that suits them, and compares the races with the table's."""

import itertools
import os
import re
import unittest
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.litmus.program import REGISTERS, SPACES, kernel_name, program_for
from tests.litmus.table import Litmus, Races, read_table
from tools.running import ROOT, Outcome, run_warpsan

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("WARPSAN_TEST_BUILD", ROOT / "build"))
TABLES = os.environ.get("WARPSAN_TEST_TABLE", "*")
SEEDS = (0, 1, 2)
ONE_WARP, SEPARATE_WARPS = 1, 32


@dataclass(frozen=True)
class Setting:
    placement: str
    spacing: int  # between the threads' indices
    space: str
    strict: bool
    seed: int


def spacings_for(test: Litmus, placement: str) -> list[int]:
    if re.search(r"bar\.warp|shfl", str(test)):
        return [ONE_WARP]
    if "bar." in str(test) or len(set(placement)) == len(placement):
        return [SEPARATE_WARPS]
    return [ONE_WARP, SEPARATE_WARPS]


def settings_for(test: Litmus) -> Iterator[Setting]:
    for placement in test.verdicts:
        spaces = SPACES if len(set(placement)) == 1 else ("global",)
        for choice in itertools.product(spacings_for(test, placement), spaces, (False, True), SEEDS):
            yield Setting(placement, *choice)


def run(source: Path, setting: Setting, kernels: list[str]) -> Outcome:
    options = ["-I", str(HERE), "--seed", str(setting.seed), *(["--strict"] if setting.strict else [])]
    arguments = [setting.placement, str(setting.spacing), *kernels]
    return run_warpsan(BUILD, [*options, source.name, "--", *arguments], source.parent)


def races_by_kernel(outcome: Outcome) -> dict[str, Races]:
    races: dict[str, Races] = defaultdict(dict)
    for finding in outcome.report["findings"]:
        if finding["kind"] == "data-race":
            (variable,) = re.findall(r"`(?:global|shared)_(\w)`", finding["sites"][0]["access"]["object"])
            if races[finding["kernel"]].get(variable) != "error":
                races[finding["kernel"]][variable] = finding["severity"]
    return races


def registers_by_kernel(outcome: Outcome) -> dict[str, dict[str, int]]:
    rows = (line.split() for line in outcome.stdout.splitlines())
    return {name: dict(zip(REGISTERS, map(int, values), strict=True)) for name, *values in rows}


def disagreements(test: Litmus, setting: Setting, races: Races, registers: dict[str, int]) -> Iterator[str]:
    verdict = test.verdicts[setting.placement]
    expected = verdict.strict if setting.strict else verdict.default
    if races != expected:
        yield f"expected the races {expected}, found {races}"
    # The memory model says little about the values in a program with a race.
    if not verdict.strict:
        for forbidden in test.forbidden:
            if forbidden.items() <= registers.items():
                yield f"the outcome {forbidden} is forbidden"


class Tables(unittest.TestCase):
    def assert_ran_through(self, outcome: Outcome) -> None:
        self.assertEqual(outcome.report["reasons"], [], outcome.text)
        self.assertEqual(outcome.report["program"]["exit_code"], 0, outcome.text)
        # A real deadlock fails the program. Waiting for a lane or a later block is a note of that kind.
        kinds = {finding["kind"] for finding in outcome.report["findings"]}
        self.assertLessEqual(kinds, {"data-race", "deadlock"}, outcome.text)

    def check_table(self, table: Path) -> None:
        tests = read_table(table)
        source = BUILD / "tests/litmus" / f"{table.stem}.cu"
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(program_for(tests))

        batches: dict[Setting, dict[str, Litmus]] = defaultdict(dict)
        for index, test in enumerate(tests):
            for setting in settings_for(test):
                batches[setting][kernel_name(index, setting.space)] = test

        faults = {}  # the first for each row and placement
        for setting, batch in batches.items():
            outcome = run(source, setting, list(batch))
            self.assert_ran_through(outcome)
            races, registers = races_by_kernel(outcome), registers_by_kernel(outcome)
            for name, test in batch.items():
                for fault in disagreements(test, setting, races[name], registers[name]):
                    message = f"{table.name}:{test.line}: {test}\n  {fault}\n  kernel {name}, {setting}"
                    faults.setdefault((test.line, setting.placement), message)
        if faults:
            self.fail("\n".join(["", *(message for _, message in sorted(faults.items()))]))

    def test_tables(self) -> None:
        tables = sorted(HERE.glob(f"tables/{TABLES}.txt"))
        self.assertTrue(tables)
        for table in tables:
            with self.subTest(table.stem):
                self.check_table(table)
