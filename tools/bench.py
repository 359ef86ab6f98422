"""Times the workloads side by side, and verifies their verdicts and checksums.

With a GPU, warpsan runs beside compute-sanitizer's racecheck and the native program; elsewhere, beside itself
with no checks. A time is the one that the workload measures, from its first launch to the end of its last.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from tools import bench_table
from tools.bench_runs import (
    GROWTH,
    WORKLOADS,
    Contender,
    Cost,
    Workload,
    WrongResultError,
    checked,
    compile_for_gpu,
    on_gpu,
)
from tools.running import ROOT, has_gpu, parser_for, run_warpsan

OTHER_SHAPES = ["blur_bytes", "nbody_double", "tcgen05_gemm", "tree_search", "wgmma_gemm", "window_median"]
# These need a newer GPU than the figures are measured on.
SIMULATED_ONLY = {"tcgen05_gemm"}
GROUPS = {
    # Their mean is the figure that is tracked.
    "tracked": sorted(source.stem for source in WORKLOADS.glob("*.cu") if source.stem not in OTHER_SHAPES),
    # Written to try other shapes of program.
    "shapes": OTHER_SHAPES,
    # Their cost could easily grow faster than their work.
    "growth": sorted(source.stem for source in GROWTH.glob("*.cu")),
}
RACECHECK_SECONDS = 60


def contenders_for(options: argparse.Namespace, uses_gpu: bool) -> list[Contender]:
    def warpsan(label: str, scale: int, jobs: int, *more: str) -> Contender:
        return checked(label, scale, options.build, ["--jobs", str(jobs), *more, *options.option])

    scale, most = options.scale, max(options.jobs)
    if options.growth:
        return [warpsan("scale 10", 10, most), warpsan("scale 1", 1, most)]
    if options.beside:
        flags = ["--jobs", str(most), *options.option]
        other = checked(str(options.beside), scale, options.build, flags, options.beside.resolve())
        return [other, warpsan("this build", scale, most)]
    ours = [warpsan(f"--jobs {jobs}", scale, jobs) for jobs in sorted(set(options.jobs))]
    if options.gpu:
        ours = [warpsan("--gpu", scale, most, "--gpu")]
    if options.runs == 0:
        return ours
    if uses_gpu:
        racecheck = on_gpu(
            "racecheck", scale, ["compute-sanitizer", "--tool", "racecheck"], RACECHECK_SECONDS
        )
        return [racecheck, *ours, on_gpu("native", scale, [])]
    return [*ours, warpsan(f"--jobs {most}, no checks", scale, most, "--dev-no-checks")]


def compare(contenders: Sequence[Contender], workload: Workload, runs: int) -> list[Cost]:
    """The contenders take turns, so that a busy spell of the host slows them alike."""
    rounds = [[contender.measure(workload) for contender in contenders] for _ in range(max(runs, 1))]
    return [
        Cost(median(cost.milliseconds for cost in costs), max(cost.megabytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def time_small_things(build: Path, runs: int) -> None:
    print("| launches | whole command, s | MB |\n| ---: | ---: | ---: |")
    for launches in (1, 10_000, 100_000):
        arguments = ["-O2", "tiny_launches.cu", "--", str(launches)]
        _, *outcomes = (run_warpsan(build, arguments, ROOT / "bench") for _ in range(max(runs, 1) + 1))
        if failed := next((outcome for outcome in outcomes if outcome.status != 0), None):
            raise WrongResultError(f"status {failed.status}\n{failed.text}")
        seconds = median(outcome.seconds for outcome in outcomes)
        print(f"| {launches:,} | {seconds:.3f} | {max(each.peak_bytes for each in outcomes) / 1e6:.0f} |")


def time_exploring(build: Path, runs: int) -> None:
    """The repaired cases of one or two blocks. The run with one schedule takes out the cost of starting."""
    print("| kernel | schedules a second, 1 job | all jobs |\n| --- | ---: | ---: |")
    folder, schedules = ROOT / "tests/cases/explore", 20_000

    def seconds(source: Path, count: int, *options: str) -> float:
        arguments = ["-DFIXED", "--schedules", str(count), *options, source.name]
        outcomes = [run_warpsan(build, arguments, folder) for _ in range(max(runs, 1))]
        if any(
            each.status != 0 or each.report["exploration"]["random_schedules"] != count for each in outcomes
        ):
            raise WrongResultError(f"{source.name} was not explored cleanly\n{outcomes[0].text}")
        return min(outcome.seconds for outcome in outcomes)

    for source in sorted(folder.glob("*.cu")):
        start = seconds(source, 1)
        rates = (schedules / (seconds(source, schedules, *jobs) - start) for jobs in (["--jobs", "1"], []))
        print(f"| `{source.stem}` | {' | '.join(f'{rate:,.0f}' for rate in rates)} |")


def time_workloads(options: argparse.Namespace, names: Sequence[str]) -> None:
    uses_gpu = options.runs > 0 and not options.growth and not options.beside and has_gpu()
    if uses_gpu and not all(map(shutil.which, ("nvcc", "compute-sanitizer"))):
        uses_gpu = False
    if options.gpu and not uses_gpu:
        raise WrongResultError("--gpu needs a GPU, with nvcc and compute-sanitizer on the PATH")
    if uses_gpu:
        names = [name for name in names if name not in SIMULATED_ONLY]
    contenders = contenders_for(options, uses_gpu)
    workloads = [Workload(name) for name in names]
    with ThreadPoolExecutor(max(options.jobs)) as pool:
        if uses_gpu:
            workloads = list(pool.map(lambda name: compile_for_gpu(name, options.build / "workloads"), names))
            if options.gpu:  # which fills the cache of rewritten kernels
                list(pool.map(contenders[1].measure, workloads))
        elif options.runs > 0:  # or the compiler's memory would count
            for contender in contenders if options.beside else contenders[-1:]:
                list(pool.map(contender.measure, workloads))

    rows: bench_table.Rows = {}
    for members in GROUPS.values():
        group = [workload for workload in workloads if workload.name in members]
        for workload in group:
            print(workload.name, file=sys.stderr, flush=True)
            rows[workload.name] = compare(contenders, workload, options.runs)
        if len(group) > 1:
            mean = bench_table.mean_of([rows[workload.name] for workload in group])
            rows[f"geometric mean of {len(group)}"] = mean

    labels = [contender.label for contender in contenders]
    print("\n".join(bench_table.table(labels, rows)))
    if options.plot:
        shown = len(labels) - 1 if uses_gpu else len(labels)  # the native program is off the scale
        lines = bench_table.plot(labels[:shown], {name: row[:shown] for name, row in rows.items()})
        options.plot.write_text("\n".join(lines) + "\n")


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", help=f"workloads, or their groups: {', '.join(GROUPS)}")
    parser.add_argument("--scale", type=int, choices=(1, 10), default=1)
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each; 0 only verifies")
    parser.add_argument(
        "--jobs", type=int, action="append", help="repeatable; the default is 1 and all cores"
    )
    parser.add_argument("--option", action="append", default=[], help="one more for `warpsan run`")
    parser.add_argument("--gpu", action="store_true", help="time `warpsan run --gpu` instead")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="draw the speeds")
    parser.add_argument("--growth", action="store_true", help="compare scale 10 with scale 1 instead")
    parser.add_argument("--beside", type=Path, metavar="WARPSAN", help="compare with this command instead")
    parser.add_argument("--small", action="store_true", help="time start-up and tiny launches instead")
    parser.add_argument("--explore", action="store_true", help="time `--schedules` on small kernels instead")
    options = parser.parse_args()
    options.jobs = options.jobs or [1, len(os.sched_getaffinity(0))]
    chosen = options.names or (["growth"] if options.growth else ["tracked", "shapes"])
    names = [name for each in chosen for name in GROUPS.get(each, [each])]
    if unknown := set(names).difference(*GROUPS.values()):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    if options.beside and (options.growth or options.gpu or options.small or options.explore):
        parser.error("--beside compares only the workloads on the simulator, at one scale")
    if options.beside and not os.access(options.beside, os.X_OK):
        parser.error(f"cannot run {options.beside}")

    try:
        if options.small:
            time_small_things(options.build, options.runs)
        elif options.explore:
            time_exploring(options.build, options.runs)
        else:
            time_workloads(options, list(dict.fromkeys(names)))
    except (WrongResultError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
