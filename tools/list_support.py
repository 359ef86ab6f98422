"""Writes docs/calls.md and docs/instructions.md from what the build really implements."""

import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tools.running import ROOT, parser_for

CALLS = """# Calls

These CUDA calls work, within [their limits](support.md#cuda-calls). Any other is reported by name when it is
called. `python3 -m tools.list_support` writes this page.
"""
INSTRUCTIONS = """# Instructions

These PTX instructions run, within [their limits](support.md#ptx). Any other is reported by name when a thread
reaches it. `python3 -m tools.list_support` writes this page.

In a form, braces mark what is optional and `|` separates choices.
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def section_of_names(title: str, names: Iterable[str]) -> str:
    words = " ".join(f"`{name}`" for name in names)
    return f"## {title}\n\n{textwrap.fill(words, width=110)}\n"


def merged(forms: Iterable[str]) -> list[str]:
    """Joins the forms that differ only in their last type, and then those that differ in the one before."""
    for place in (-1, -2):
        choices: dict[tuple[str, str], list[str]] = defaultdict(list)
        for form in forms:
            types = list(re.finditer(r"(?<=\.)(?:[busf]\d|bf|tf|e\d|pred)[\w|]*", form))
            start, end = types[place].span() if len(types) >= -place else (0, 0)
            choices[form[:start], form[end:]].append(form[start:end])
        forms = [head + "|".join(dict.fromkeys(names)) + tail for (head, tail), names in choices.items()]
    return list(forms)


def section_of_forms(title: str, forms: Iterable[str]) -> str:
    return f"## {title}\n\n```text\n" + "\n".join(merged(forms)) + "\n```\n"


def page_of_calls(build: Path) -> str:
    """The entry points that only refuse are weak symbols, which `nm` marks with W."""
    listing = output_of("nm", "--dynamic", "--defined-only", build / "lib/warpsan/libwarpsan.so")
    names = sorted(set(re.findall(r" T (cu[A-Za-z0-9]+)", listing)) - {"cuGetExportTable"})
    runtime = section_of_names("Runtime", (name for name in names if name.startswith("cuda")))
    driver = section_of_names("Driver", (name for name in names if name[2].isupper()))
    return f"{CALLS}\n{runtime}\n{driver}"


def page_of_instructions(build: Path) -> str:
    families: dict[str, list[str]] = defaultdict(list)
    for line in output_of(build / "tests/isa/list_instructions").splitlines():
        family, instruction = line.split("\t")
        families[family].append(instruction)
    sections = [
        section_of_names("Data, memory, synchronisation and control", sorted(families["other"])),
        section_of_names("Accepted, with no effect", sorted(families["hint"])),
        section_of_names("Video", sorted(families["video"])),
        section_of_forms("Atomic operations", sorted(families["atomic"])),
        section_of_forms("Arithmetic", families["arithmetic"]),
    ]
    return "\n".join([INSTRUCTIONS, *sections])


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a page is out of date")
    options = parser.parse_args()
    for name, make in (("docs/calls.md", page_of_calls), ("docs/instructions.md", page_of_instructions)):
        page = make(options.build)
        if not options.check:
            (ROOT / name).write_text(page)
        elif (ROOT / name).read_text() != page:
            print(f"{name} is out of date; run `python3 -m tools.list_support`")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
