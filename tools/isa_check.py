"""Compares warpsan's instructions with a GPU's, whose results are kept in tests/isa/expected.tsv.

To see why a form differs, run with `--show FORM` here and with `--gpu --show FORM` on a GPU, and compare.
"""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tools.isa_bounds import violations
from tools.isa_forms import Form, all_forms
from tools.isa_operands import cases_for
from tools.isa_program import OPERANDS, PROGRAM, write_program
from tools.running import ROOT, VECTOR_TARGETS, can_run, parser_for, run_warpsan

EXPECTED = ROOT / "tests/isa/expected.tsv"
SKIPPED = 77

Table = dict[str, list[int]]


def read_table(text: str) -> Table:
    rows = (line.split("\t") for line in text.splitlines() if not line.startswith("#"))
    return {name: [int(word, 16) for word in words] for name, *words in rows}


def output_of(command: Sequence[str], folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, text=True, stdout=subprocess.PIPE).stdout


def run_on_gpu(folder: Path, names: Sequence[str]) -> Table:
    output_of(["nvcc", "-arch=sm_90", PROGRAM, "-o", "on_gpu"], folder)
    return read_table(output_of(["./on_gpu", OPERANDS, *names], folder))


def run_simulated(build: Path, target: str, folder: Path, names: Sequence[str]) -> Table:
    outcome = run_warpsan(build, ["--vector-target", target, PROGRAM, "--", OPERANDS, *names], folder)
    if outcome.status != 0:
        sys.exit(f"{outcome.text}warpsan ended with status {outcome.status}")
    return read_table(outcome.stdout)


def record(forms: Sequence[Form], results: Table, folder: Path) -> None:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    device, driver = output_of(query, folder).splitlines()[0].split(", ")
    toolkit = next(
        line for line in output_of(["nvcc", "--version"], folder).splitlines() if "release" in line
    )
    lines = [
        "# A hash of each form's results. Written by `python3 -m tools.isa_check --gpu --record`.",
        f"# {device}, driver {driver}; {toolkit}; -arch=sm_90",
        *(f"{form.name}\t{results[form.name][0]:016x}" for form in forms if not form.is_approximate),
    ]
    EXPECTED.write_text("\n".join(lines) + "\n")


def describe(form: Form, case: int, result: int) -> str:
    operands = ", ".join(f"{bits:#x}" for bits in cases_for(form.sources)[case])
    return f"{form.name} of {operands} gives {result:#x}"


def failures(forms: Sequence[Form], results: Table, expected: Table) -> Iterator[str]:
    for form in forms:
        actual = results[form.name]
        if form.is_approximate:
            if cases := list(violations(form, actual)):
                yield f"{describe(form, cases[0], actual[cases[0]])}; {len(cases)} results are out of bounds"
        elif form.name not in expected:
            yield f"{form.name} has not been recorded on a GPU"
        elif actual != expected[form.name]:
            yield f"{form.name} differs from the GPU"
    for name in sorted(expected.keys() - {form.name for form in forms}):
        yield f"{name} is recorded, but no longer tested"


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--vector-target", choices=VECTOR_TARGETS, default="portable")
    parser.add_argument("--gpu", action="store_true", help="run on this machine's GPU instead of warpsan")
    parser.add_argument("--record", action="store_true", help="with --gpu: rewrite the expected results")
    parser.add_argument("--show", metavar="FORM", help="print each of this form's results")
    options = parser.parse_args()
    forms = all_forms()
    shown = [form for form in forms if form.name == options.show]
    if options.show and not shown:
        parser.error(f"there is no form {options.show}")
    if options.record and not options.gpu:
        parser.error("--record needs --gpu: expected results never come from warpsan")
    if not can_run(options.vector_target):
        print(f"this processor lacks {options.vector_target}")
        return SKIPPED

    folder = options.build / "isa"
    write_program(forms, folder)
    names = [form.name for form in shown]
    if options.gpu:
        results = run_on_gpu(folder, names)
    else:
        results = run_simulated(options.build, options.vector_target, folder, names)
    if shown:
        for case, result in enumerate(results[options.show]):
            print(describe(shown[0], case, result))
        return 0

    if options.record:
        record(forms, results, folder)
    found = list(failures(forms, results, read_table(EXPECTED.read_text())))
    print(*found, f"{len(found)} of {len(forms)} forms failed", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
