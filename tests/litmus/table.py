"""Reads a table of litmus tests. README.md describes the format."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Thread = tuple[str, ...]  # its steps
Races = dict[str, str]  # the severity of the race on each variable that has one


@dataclass(frozen=True)
class Verdict:
    default: Races
    strict: Races


@dataclass(frozen=True)
class Litmus:
    line: int
    threads: tuple[Thread, ...]
    verdicts: dict[str, Verdict]  # by placement, such as "AAB"
    forbidden: tuple[dict[str, int], ...]  # outcomes, each with the values of some registers

    def __str__(self) -> str:
        return " | ".join("; ".join(thread) for thread in self.threads)


def split(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator)]


def read_verdict(cell: str) -> Verdict:
    default: Races = {}
    strict: Races = {}
    for entry in [] if cell == "-" else cell.split(","):
        variable = entry.strip("()[]")
        strict[variable] = "error"
        if entry == variable:
            default[variable] = "error"
        elif entry == f"[{variable}]":
            default[variable] = "note"
    return Verdict(default, strict)


def read_outcome(text: str) -> dict[str, int]:
    return {register: int(value) for register, value in (term.split("=") for term in text.split())}


def variants(program: str, choices: dict[str, list[str]]) -> Iterator[tuple[Thread, ...]]:
    """Every way to replace each name in capitals with one of its choices."""
    parts = [choices[part] if part.isupper() else [part] for part in re.split(r"\b([A-Z_]+)\b", program)]
    for chosen in itertools.product(*parts):
        yield tuple(tuple(split(thread, ";")) for thread in split("".join(chosen), "|"))


def read_table(path: Path) -> list[Litmus]:
    tests = []
    choices: dict[str, list[str]] = {}
    placements: list[str] = []
    forbidden: tuple[dict[str, int], ...] = ()
    program = ""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        line = line.partition("#")[0].strip()
        if choice := re.fullmatch(r"([A-Z_]+) +:= +(.*)", line):
            choices.setdefault(choice[1], []).append(choice[2])
        elif heading := re.fullmatch(r"never (.*?) +: +(.*)", line):
            forbidden = () if heading[1] == "-" else tuple(map(read_outcome, split(heading[1], ",")))
            placements = heading[2].split()
        elif " : " in line:
            last_threads, cells = split(line, " : ")
            verdicts = dict(zip(placements, map(read_verdict, cells.split()), strict=True))
            for threads in variants(program + last_threads, choices):
                if any(len(placement) != len(threads) for placement in placements):
                    raise ValueError(f"{path}:{number}: the heading is for another number of threads")
                tests.append(Litmus(number, threads, verdicts, forbidden))
            program = ""
        else:
            program += line
    if program or not tests:
        raise ValueError(f"{path}: the table does not end with a verdict")
    return tests
