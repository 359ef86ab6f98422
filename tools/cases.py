"""Runs the CHECK lines of the cases, and compares their verdicts and their whole reports.

tests/cases/README.md describes the format.
"""

import difflib
import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path
from typing import Any

from tools.running import (
    FOUND_ERRORS,
    ROOT,
    VECTOR_TARGETS,
    WITH_WARNINGS,
    Outcome,
    can_run,
    parser_for,
    run_warpsan,
)

CASES = ROOT / "tests/cases"
CHECK_MARK = "// CHECK:"
SITE_MARK = re.compile(r"//\s*SITE\b")

# Runs whose fault is only in optimised code, which --debug therefore leaves out.
OPTIMISED_ONLY = {
    ("invalid_access/global", ("-DFIXED", "-DSKEWED")),  # -G loads an int2 as two aligned words
    ("host/register_request_exceeds_block_pool", ("-arch=sm_90a",)),  # ptxas then leaves `setmaxnreg` out
}
NOT_ON_GPU = ("--model", "--schedules", "--device", "--sms", "-arch=sm_1", "-arch=sm_6")
UNSEEN_KINDS = {"uninitialized-read", "warp-mask"}
# Pools and `setmaxnreg` are checked only in the simulator.
UNSEEN_CASES = {"host/whole_tile_read_past_pooled_buffer", "host/register_request_exceeds_block_pool"}


@dataclass(frozen=True)
class Check:
    options: tuple[str, ...]
    demands: tuple[frozenset[str], ...]  # one kind from each must be reported; none means clean


@dataclass(frozen=True)
class Case:
    source: Path
    checks: tuple[Check, ...]
    sites: frozenset[int]

    @property
    def name(self) -> str:
        return f"{self.source.parent.name}/{self.source.stem}"

    @property
    def saved(self) -> Path:
        return self.source.with_suffix(".expected")


def parse_check(line: str) -> Check:
    options, arrow, verdict = (part.strip() for part in line.removeprefix(CHECK_MARK).rpartition("=>"))
    if not arrow or not verdict:
        raise ValueError(f"`{line}` has no `=> VERDICT`")
    demands = [] if verdict == "clean" else verdict.replace(" ", "").split(",")
    return Check(tuple(shlex.split(options)), tuple(frozenset(demand.split("|")) for demand in demands))


def read_case(source: Path) -> Case:
    lines = source.read_text().splitlines()
    checks = tuple(parse_check(line) for line in lines if line.startswith(CHECK_MARK))
    if not checks:
        raise ValueError(f"{source} has no `{CHECK_MARK}` line")
    sites = frozenset(number for number, line in enumerate(lines, 1) if SITE_MARK.search(line))
    return Case(source.resolve(), checks, sites)


def find_cases(paths: Sequence[Path]) -> Iterator[Case]:
    for path in paths:
        sources = sorted(path.rglob("*.cu")) if path.is_dir() else [path]
        if not sources:
            raise ValueError(f"there is no case in {path}")
        yield from map(read_case, sources)


def verdict_fault(case: Case, check: Check, outcome: Outcome) -> str | None:
    status, verdict = outcome.status, outcome.report["verdict"]
    if not check.demands:
        is_clean = status == 0 and verdict in ("clean", "screened") and not outcome.errors
        return None if is_clean else f"expected a clean run, and got `{verdict}` with status {status}"
    marked = {(case.source.name, line) for line in case.sites}
    kinds = {
        error["kind"]
        for error in outcome.errors
        for site in error["sites"]
        if (Path(site.get("file") or "").name, site.get("line")) in marked
    }
    if unmet := [" or ".join(sorted(demand)) for demand in check.demands if demand.isdisjoint(kinds)]:
        return f"no {' and no '.join(unmet)} on a line marked SITE"
    if status != FOUND_ERRORS or verdict not in ("findings", "incomplete"):
        return f"errors were reported, but with the verdict `{verdict}` and status {status}"
    return None


def is_for_screening(case: Case, check: Check) -> bool:
    """Whether the check demands nothing that docs/gpu.md lists as unseen, and can be run under `--gpu`."""
    if any(option.startswith(NOT_ON_GPU) for option in check.options):
        return False
    if not check.demands:
        return True
    is_unseen = case.name in UNSEEN_CASES or any(demand <= UNSEEN_KINDS for demand in check.demands)
    return not is_unseen and "--strict" not in check.options and case.source.parent.name != "streams"


def run_checks(build: Path, case: Case, extra: Sequence[str]) -> tuple[str, list[str]]:
    """Returns the transcript of the runs, and what is wrong with their verdicts."""
    sections, faults = [], []
    for check in case.checks:
        if "-G" in extra and (case.name, check.options) in OPTIMISED_ONLY:
            continue
        if "--gpu" in extra and not is_for_screening(case, check):
            continue
        # A report names files as they were given, so a bare name keeps the checkout's path out of it.
        arguments = [*extra, *check.options, case.source.name]
        outcome = run_warpsan(build, [*WITH_WARNINGS, *arguments], case.source.parent)
        sections.append(f"$ warpsan run {shlex.join(arguments)}\n{outcome.text}")
        if fault := verdict_fault(case, check, outcome):
            faults.append(f"{fault}\n{sections[-1]}")
    return "\n".join(sections), faults


def compare_reports(build: Path, case: Case, refresh: bool) -> list[str]:
    transcript, faults = run_checks(build, case, [])
    if faults:
        return faults
    if refresh:
        case.saved.write_text(transcript)
    if not case.saved.exists():
        return ["there is no saved report; `./dev cases --refresh` writes one\n"]
    saved, actual = (text.splitlines(keepends=True) for text in (case.saved.read_text(), transcript))
    if difference := "".join(difflib.unified_diff(saved, actual, case.saved.name, "this run")):
        return [f"the report has changed; if that is intended, run `./dev cases --refresh`\n{difference}"]
    return []


def compare_hosts(build: Path, case: Case) -> list[str]:
    """Few cases are large enough to be tried in parallel, so they are also run with every launch tried."""
    targets = [target for target in VECTOR_TARGETS if can_run(target)]
    hosts = [
        ["--jobs", str(jobs), "--vector-target", target] for jobs, target in zip((1, 2, 16), cycle(targets))
    ]
    faults = []
    for check, schedule in product(case.checks, ([], ["--dev-parallel-from", "1"])):
        commands = [[*schedule, *host, *check.options, case.source.name] for host in hosts]
        outcomes = [
            run_warpsan(build, [*WITH_WARNINGS, *command], case.source.parent) for command in commands
        ]
        first = outcomes[0]
        for command, outcome in zip(commands, outcomes, strict=True):
            fault = verdict_fault(case, check, outcome)
            if (outcome.text, outcome.report, outcome.stdout) != (first.text, first.report, first.stdout):
                fault = f"the run differs from that with {shlex.join(hosts[0])}"
            if fault:
                faults.append(f"{fault}\n$ warpsan run {shlex.join(command)}\n{outcome.text}")
    return faults


def summary_of(finding: dict[str, Any]) -> tuple[object, ...]:
    """What a replay has to repeat of a finding."""
    rerun = finding["rerun"] or {}
    places = sorted((site["file"] or "", site["line"] or 0) for site in finding["sites"])
    return finding["kind"], places, rerun.get("token"), rerun.get("consequence"), rerun.get("story")


def explore(build: Path, case: Case, extra: Sequence[str]) -> list[str]:
    """Checks the verdicts under other schedules, and that each token repeats its finding for any jobs."""
    faults = []
    for check in case.checks:
        arguments = [*extra, *check.options, case.source.name]
        outcome = run_warpsan(build, [*WITH_WARNINGS, *arguments], case.source.parent)
        if fault := verdict_fault(case, check, outcome):
            faults.append(f"{fault}\n$ warpsan run {shlex.join(arguments)}\n{outcome.text}")
        shown = [finding for finding in outcome.report["findings"] if finding["rerun"]]
        for finding, jobs in product(shown, ("1", "3")):
            command = ["--jobs", jobs, "--replay", finding["rerun"]["token"], *arguments]
            replay = run_warpsan(build, [*WITH_WARNINGS, *command], case.source.parent)
            if summary_of(finding) not in map(summary_of, replay.report["findings"]):
                faults.append(f"the replay differs\n$ warpsan run {shlex.join(command)}\n{replay.text}")
    return faults


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[CASES], help="cases, or folders of them")
    parser.add_argument("--refresh", action="store_true", help="save the reports whose verdicts are right")
    parser.add_argument("--seeds", type=int, metavar="N", help="check only verdicts, on seeds 1 to N")
    parser.add_argument(
        "--schedules", metavar="N", help="check only verdicts, with N more schedules, and replay each token"
    )
    parser.add_argument("--debug", action="store_true", help="check only verdicts, compiling with -G")
    parser.add_argument(
        "--hosts", action="store_true", help="compare runs with other jobs and vector targets"
    )
    parser.add_argument(
        "--gpu", action="store_true", help="check only verdicts, screening on the GPU or else the simulator"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cases run at once")
    options = parser.parse_args()
    if options.jobs < 1 or (options.seeds is not None and options.seeds < 1):
        parser.error("--jobs and --seeds need a number above 0")
    checks_only_verdicts = options.seeds or options.schedules or options.debug or options.gpu
    if options.refresh and (checks_only_verdicts or options.hosts):
        parser.error("--refresh goes with none of --seeds, --schedules, --debug, --gpu and --hosts")
    try:
        cases = list(find_cases(options.paths))
    except (OSError, ValueError) as error:
        parser.error(str(error))

    def faults_of(case: Case) -> list[str]:
        if options.hosts:
            return compare_hosts(options.build, case)
        if not checks_only_verdicts:
            return compare_reports(options.build, case, options.refresh)
        debug = ["-G"] if options.debug else []
        if options.gpu:
            return run_checks(options.build, case, [*debug, "--gpu", "--gpu-timeout", "1"])[1]
        seeds = [["--seed", str(seed + 1)] for seed in range(options.seeds)] if options.seeds else [[]]
        if options.schedules:
            more = [*debug, "--schedules", options.schedules]
            return [fault for seed in seeds for fault in explore(options.build, case, more + seed)]
        return [fault for seed in seeds for fault in run_checks(options.build, case, debug + seed)[1]]

    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for case, faults in zip(cases, pool.map(faults_of, cases), strict=True):
            failed += bool(faults)
            for fault in faults:
                print(f"FAIL {case.name}: {fault}", flush=True)
    print(f"{len(cases) - failed} of {len(cases)} cases passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
