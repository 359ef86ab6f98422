"""Removes one barrier or fence at a time from the workloads, and checks that each loss is reported.

A mutant is caught when a race joins a line before the call to a line after it.
"""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.bench import WORKLOADS
from tools.running import FOUND_ERRORS, Outcome, parser_for, run_warpsan

CALL = re.compile(r"\b(__syncthreads|__syncwarp|__threadfence\w*)\([^()]*\)")
WEAKER = {
    "__syncthreads": "__syncwarp()",
    "__threadfence": "__threadfence_block()",
    "__threadfence_system": "__threadfence_block()",
}

# Both tables name a call by its workload and its rank there, counting from 1.

# A barrier that ends a loop's body separates one round from the next, so both accesses come before it
# in the text. They are given as a part of each one's line.
GUARDED: dict[tuple[str, int], tuple[str, str]] = {
    ("reduce", 2): ("tree[tid + stride]", "tree[tid + stride]"),
    ("sgemm_tiled", 2): ("a_tile[kk]", "a_tile[a_col"),
}

# The calls that a program works without, and why. Their mutants must be clean, and caught with --strict.
HARMLESS: dict[tuple[str, int], str] = {
    ("reduce", 4): "the last block may read fenced results with no fence of its own, an accepted idiom",
}


@dataclass(frozen=True)
class Mutant:
    workload: str
    rank: int
    line: int
    change: str
    source: str

    @property
    def file(self) -> str:
        return f"{self.workload}.cu"

    @property
    def key(self) -> tuple[str, int]:
        return self.workload, self.rank


def mutants_of(workload: str, weaken: bool) -> Iterator[Mutant]:
    source = (WORKLOADS / f"{workload}.cu").read_text()
    code = re.sub(r"//.*", lambda comment: " " * len(comment[0]), source)
    for rank, call in enumerate(CALL.finditer(code), 1):
        if replacement := WEAKER.get(call[1]) if weaken else "(void)0":
            yield Mutant(
                workload,
                rank,
                line=source.count("\n", 0, call.start()) + 1,
                change=f"{call[0]} -> {replacement}" if weaken else f"no {call[0]}",
                source=source[: call.start()] + replacement + source[call.end() :],
            )


def points_at_call(mutant: Mutant, error: dict[str, Any]) -> bool:
    if error["kind"] != "data-race":
        return False
    # An access in an inlined function is also on the line of each call that leads to it.
    first, second = (
        [frame["line"] for frame in site["stack"] if frame["file"] == mutant.file]
        for site in error["sites"][:2]
    )
    pairs = [pair for a in first for b in second for pair in ((a, b), (b, a))]
    if guarded := GUARDED.get(mutant.key):
        lines = mutant.source.splitlines()
        return any(guarded[0] in lines[a - 1] and guarded[1] in lines[b - 1] for a, b in pairs)
    return any(a < mutant.line < b for a, b in pairs)


def summary_of(mutant: Mutant, outcome: Outcome) -> str:
    places = []
    for error in outcome.errors:
        lines = sorted(site["line"] for site in error["sites"] if site["file"] == mutant.file)
        places.append(f"{error['kind']} {'/'.join(map(str, lines))}")
    return ", ".join(dict.fromkeys(places)) or f"no error, status {outcome.status}"


def judge(build: Path, mutant: Mutant, folder: Path) -> tuple[bool, str]:
    """Returns whether the mutant gets the right verdict, and a summary of it."""
    (folder / mutant.file).write_text(mutant.source)
    outcome = run_warpsan(build, ["-O2", mutant.file], folder)
    caught = "caught"
    if reason := HARMLESS.get(mutant.key):
        if outcome.status != 0:
            return False, f"NOT HARMLESS: {summary_of(mutant, outcome)}"
        outcome = run_warpsan(build, ["--strict", "-O2", mutant.file], folder)
        caught = f"harmless ({reason}); caught with --strict"
    is_caught = outcome.status == FOUND_ERRORS and any(
        points_at_call(mutant, each) for each in outcome.errors
    )
    return (
        is_caught,
        f"{caught if is_caught else 'MISSED'} in {outcome.seconds:.0f} s: {summary_of(mutant, outcome)}",
    )


def main() -> int:
    workloads = sorted(source.stem for source in WORKLOADS.glob("*.cu"))
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", help="the workloads to mutate; the default is all")
    parser.add_argument("--weaken", action="store_true", help="narrow each call's scope instead")
    options = parser.parse_args()
    if unknown := set(options.names) - set(workloads):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")

    verdicts = []
    for name in options.names or workloads:
        mutants = list(mutants_of(name, options.weaken))
        if not mutants:
            print(f"{name + '.cu':<20}has no barrier or fence of its own")
        for mutant in mutants:
            with tempfile.TemporaryDirectory() as scratch:
                shutil.copy(WORKLOADS / "workload.h", scratch)
                is_right, summary = judge(options.build, mutant, Path(scratch))
            verdicts.append(is_right)
            print(f"{f'{mutant.file}:{mutant.line}':<20}{mutant.change}, {summary}", flush=True)
    print(f"{sum(verdicts)} of {len(verdicts)} mutants have the right verdict")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
