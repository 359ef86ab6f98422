"""Times the workloads with every check on, and verifies their verdicts and checksums.

"kernels" is the time that a workload itself measures, from its first launch to the end of its last, and the
rate is based on it. "total" is that of the whole command, with the program compiled already. Each is the
best of several runs.
"""

import csv
import statistics
import sys
from pathlib import Path

from tools.running import ROOT, Outcome, parser_for, run_warpsan

WORKLOADS = ROOT / "bench/workloads"


def expected_checksums(scale: int) -> dict[str, str]:
    with (WORKLOADS / "checksums.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {row["workload"]: row["checksum"] for row in rows if int(row["scale"]) == scale}


def fault_in(outcome: Outcome, name: str, checksum: str) -> str | None:
    if outcome.status != 0 or outcome.report["verdict"] != "clean":
        return f"status {outcome.status}\n{outcome.text}"
    if not outcome.stdout.startswith(f"{name} ok checksum={checksum} "):
        return f"expected the checksum {checksum}, and got: {outcome.stdout}"
    return None


def measure(build: Path, arguments: list[str], runs: int) -> list[Outcome]:
    """The first run may compile, and so is left out unless it is the only one."""
    outcomes = [run_warpsan(build, arguments, WORKLOADS) for _ in range(runs + 1)]
    return outcomes[1:] or outcomes


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", help="the workloads to run; the default is all")
    parser.add_argument("--scale", type=int, choices=(1, 10), default=1)
    parser.add_argument("--runs", type=int, default=3, help="timed runs; 0 only verifies")
    parser.add_argument("--option", action="append", default=[], help="one more for `warpsan run`")
    options = parser.parse_args()
    checksums = expected_checksums(options.scale)
    if unknown := set(options.names) - set(checksums):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")

    print(f"{'workload':<16}{'total s':>9}{'kernels s':>11}{'M instr.':>10}{'M instr./s':>12}{'peak MB':>9}")
    rates: list[float] = []
    failed = False
    for name in options.names or checksums:
        arguments = [*options.option, "-O2", f"{name}.cu", "--", str(options.scale)]
        outcomes = measure(options.build, arguments, options.runs)
        if fault := next(filter(None, (fault_in(each, name, checksums[name]) for each in outcomes)), None):
            print(f"{name}: {fault}")
            failed = True
            continue
        total = min(outcome.seconds for outcome in outcomes)
        seconds = min(float(outcome.stdout.split("kernel_ms=")[1]) for outcome in outcomes) / 1000
        millions = outcomes[0].report["warp_instructions"] / 1e6
        megabytes = max(outcome.peak_bytes for outcome in outcomes) / 1e6
        rates.append(millions / seconds)
        times = f"{total:>9.2f}{seconds:>11.2f}"
        print(f"{name:<16}{times}{millions:>10.1f}{rates[-1]:>12.1f}{megabytes:>9.0f}", flush=True)
    if failed:
        return 1
    print(f"{'geometric mean':<46}{statistics.geometric_mean(rates):>12.1f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
