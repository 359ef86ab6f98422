"""Checks formatting, warnings, types, the order of the layers, and what the checkers may use."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.running import NVCC_WARNINGS, ROOT, architecture_for, parser_for

Command = list[str]

# These declare the same names as their neighbours do.
READ_ALONE = ("src/isa/", "src/api/common/entry_points.cpp", "src/preload/")
# There, parameters keep the names of NVIDIA's declarations.
ENTRY_POINTS = ("src/gpu/hooks", "src/api")
ANY_PARAMETER = "  - { key: readability-identifier-naming.ParameterIgnoredRegexp, value: '.*' }\n"
TYPED = ("tools", "share/warpsan/fetch_tools.py")
GCC_ONLY = ("-mmove-max", "-mstore-max")
NVCC_LANGUAGE = ["-std=c++17", "--extended-lambda", "-rdc=true", "-Iinclude"]
# Their tests compile them with the same warnings, and in every variant.
COMPILED_BY_TESTS = (
    "tests/cases/",
    "tests/libraries/",
    "tests/sync/",
    "tests/cookbook/",
    "bench/workloads/",
    "bench/growth/",
)

# What a checker may not have. `wording.h` is its one way to have a diagnosis put into words.
FORMATTING_HEADER = re.compile(r"fmt/.*|format|c?stdio(\.h)?|\w*stream|report/wording/(?!wording\.h).*")
FORMATTING = re.compile(r'fmt::\w+|std::(?:format|to_string)|\w*printf\b|"[^"\n]+"')
INCLUDE_OR_COMMENT = re.compile(r"^#include .*|//.*", re.MULTILINE)
# These speak of warpsan itself, and are no findings.
INTERNAL_ERROR = re.compile(r'\b(?:invariant|static_assert|throw)\b(?:"[^"\n]*"|[^;"])*;')


def project_files(paths: Sequence[str]) -> list[str]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z", "--", *paths]
    listing = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return sorted(name for name in listing.split("\0") if (ROOT / name).is_file())


def ending_in(files: Sequence[str], *endings: str) -> list[str]:
    return [name for name in files if name.endswith(endings)]


def layer_faults(files: Sequence[str]) -> Iterator[str]:
    layers = re.findall(r"set\(layers (.*)\)", (ROOT / "src/CMakeLists.txt").read_text())[0].split()
    for name in ending_in(files, ".h", ".cpp"):
        top, layer, *_ = name.split("/")
        if top != "src":
            continue
        later = layers[layers.index(layer) + 1 :]
        for included in re.findall(r'^#include "(\w+)/', (ROOT / name).read_text(), re.MULTILINE):
            if included in later:
                yield f"{name}: `{layer}` may not include `{included}`, which comes after it"


def includes_of(name: str) -> list[str]:
    return re.findall(r'^#include ["<](.*)[">]', (ROOT / name).read_text(), re.MULTILINE)


def event_faults(files: Sequence[str]) -> Iterator[str]:
    for name in ending_in(files, ".h", ".cpp"):
        for included in includes_of(name) if name.startswith(("src/check/", "src/order/")) else []:
            if included.startswith("machine/") and not included.endswith("/events.h"):
                yield f"{name}: includes `{included}`, but may see only the machine's `events.h` headers"


def wording_faults(files: Sequence[str]) -> Iterator[str]:
    for name in ending_in(files, ".h", ".cpp"):
        if not name.startswith("src/check/"):
            continue
        code = INTERNAL_ERROR.sub("", INCLUDE_OR_COMMENT.sub("", (ROOT / name).read_text()))
        for found in [*filter(FORMATTING_HEADER.fullmatch, includes_of(name)), *FORMATTING.findall(code)]:
            yield f"{name}: has `{found}`, but a checker leaves all wording to src/report/wording"


def compilations(build: Path) -> Iterator[dict[str, str]]:
    """One for each source, also where CMake compiles several as a batch."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        batch = re.findall(r'#include "(.*)"', source.read_text()) if source.parent.name == "Unity" else []
        yield from ({**entry, "file": name} for name in batch or [entry["file"]])


def tidy_commands(build: Path, files: Sequence[str]) -> Iterator[Command]:
    """Reads each folder as one unit, since nearly all the time for a single file goes on system headers."""
    units: dict[Path, list[dict[str, str]]] = defaultdict(list)
    for entry in compilations(build):
        source = Path(entry["file"])
        if source.is_relative_to(ROOT) and (name := str(source.relative_to(ROOT))) in files:
            units[Path(name) if name.startswith(READ_ALONE) else Path(name).parent].append(entry)
    for folder, entries in sorted(units.items(), key=lambda item: -len(item[1])):
        unit = build / "lint" / folder / "all.cpp"
        unit.parent.mkdir(parents=True, exist_ok=True)
        names = dict.fromkeys(entry["file"] for entry in entries)
        includes = (f'#include "{name}"  // NOLINT(bugprone-suspicious-include)\n' for name in names)
        unit.write_text("".join(includes))
        flags = [flag for flag in shlex.split(entries[0]["command"])[1:] if not flag.startswith(GCC_ONLY)]
        checks = ["--checks=-readability-function-cognitive-complexity"] if folder.parts[0] == "tests" else []
        config = (ROOT / ".clang-tidy").read_text() + ANY_PARAMETER * str(folder).startswith(ENTRY_POINTS)
        command = ["clang-tidy", "--quiet", f"--config={config}", *checks, str(unit), "--"]
        yield [*command, *flags[: flags.index("-o")], "-Wno-unknown-pragmas"]


def nvcc_commands(build: Path, files: Sequence[str]) -> Iterator[Command]:
    for name in ending_in(files, ".cu"):
        if name.startswith(COMPILED_BY_TESTS):
            continue
        output = build / "lint" / f"{name}.o"
        output.parent.mkdir(parents=True, exist_ok=True)
        # A virtual architecture leaves out ptxas. Lockstep's header declares the intrinsics of old GPUs.
        is_old = "--model lockstep" in (ROOT / name).read_text()
        usual = "-gencode=arch=compute_{0},code=compute_{0}".format(architecture_for(ROOT / name))
        target = ["-arch=compute_75", "-include=warpsan/lockstep.h"] if is_old else [usual]
        yield ["nvcc", *NVCC_LANGUAGE, *target, *NVCC_WARNINGS, "-Isrc", "-c", name, "-o", str(output)]


def quick_commands(build: Path, files: Sequence[str], fix: bool) -> Iterator[Command]:
    if sources := ending_in(files, ".h", ".cpp", ".cuh", ".cu"):
        yield ["clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"]), *sources]
    if scripts := ending_in(files, ".sh", "dev", ".ci/run"):
        yield ["shellcheck", "--external-sources", *scripts]
    if python := ending_in(files, ".py"):
        yield ["ruff", "check", "--no-cache", *(["--fix"] if fix else []), *python]
        yield ["ruff", "format", "--no-cache", *([] if fix else ["--diff"]), *python]
        yield [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={build}/lint/mypy", *TYPED]


def faults_of(command: Command) -> list[str]:
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return [] if done.returncode == 0 else [f"{Path(command[0]).name} failed:\n{done.stdout}"]


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("paths", nargs="*", help="files or folders, from the project's root (default: all)")
    parser.add_argument("--fix", action="store_true", help="reformat, and leave out the checks that compile")
    options = parser.parse_args()
    build = options.build.resolve()
    files = project_files(options.paths)
    if not files:
        parser.error("there is no file of the project at those paths")

    faults = [*layer_faults(files), *event_faults(files), *wording_faults(files)]
    for command in quick_commands(build, files, options.fix):
        faults += faults_of(command)
    if not options.fix:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for found in pool.map(faults_of, [*tidy_commands(build, files), *nvcc_commands(build, files)]):
                faults += found
    print(*faults, f"lint: {len(files)} files, {len(faults)} failed checks", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
