"""Writes docs/calls.md from the entry points that libwarpsan.so really implements."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

from tools.running import ROOT, parser_for

PAGE = ROOT / "docs/calls.md"
INTRODUCTION = """# Calls

These CUDA calls work, within [their limits](support.md#cuda-calls). Any other is reported by name when it is
called. `python3 -m tools.list_calls` writes this page.
"""


def implemented(build: Path) -> list[str]:
    """The entry points that only refuse are weak symbols, which `nm` marks with W."""
    command = ["nm", "--dynamic", "--defined-only", str(build / "lib/warpsan/libwarpsan.so")]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return sorted(set(re.findall(r" T (cu[A-Za-z0-9]+)", listing)) - {"cuGetExportTable"})


def page_for(names: list[str]) -> str:
    sections = [INTRODUCTION]
    for title, prefix in (("Runtime", "cuda"), ("Driver", "cu[A-Z]")):
        words = " ".join(f"`{name}`" for name in names if re.match(prefix, name))
        sections.append(f"## {title}\n\n{textwrap.fill(words, width=110)}\n")
    return "\n".join(sections)


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    options = parser.parse_args()
    page = page_for(implemented(options.build))
    if not options.check:
        PAGE.write_text(page)
    elif PAGE.read_text() != page:
        print("docs/calls.md is out of date; run `python3 -m tools.list_calls`")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
