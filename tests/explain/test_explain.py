"""Checks `warpsan explain`, and runs the programs that it prints with the commands that it prints."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

from tools.running import FOUND_ERRORS, ROOT, Outcome, run_warpsan

BUILD = Path(os.environ.get("WARPSAN_TEST_BUILD", ROOT / "build"))
COULD_NOT_CHECK = 125
PROGRAM = re.compile(r"^    #include.*\n(?:    .*\n|\n)+", re.MULTILINE)
COMMAND = re.compile(r"^    warpsan run (.*)$", re.MULTILINE)
# Threads that skip the barrier in this example also read what it should have protected.
SIDE_EFFECTS = {"barrier-divergence": {"data-race"}}


def declared_kinds() -> list[str]:
    """The enumerators of report::Kind, spelled as reports spell them."""
    header = (ROOT / "src/report/diagnostic.h").read_text()
    (body,) = re.findall(r"^enum class Kind\b[^{]*\{(.*?)\}", header, re.DOTALL | re.MULTILINE)
    names = re.findall(r"^ *k(\w+)", body, re.MULTILINE)
    return sorted("-".join(re.findall("[A-Z][^A-Z]*", name)).lower() for name in names)


def explain(*arguments: str, installation: Path = BUILD) -> subprocess.CompletedProcess[str]:
    command = [installation / "bin/warpsan", "explain", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run_example(kind: str) -> list[Outcome]:
    """Does as the text says. The folder is always the same, so that the cache applies."""
    text = explain(kind).stdout
    (program,) = PROGRAM.findall(text)
    (name,) = re.findall(r"Save it as (\S+\.cu)", text)
    folder = BUILD / "tests/explain" / kind
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(textwrap.dedent(program))
    return [run_warpsan(BUILD, shlex.split(arguments), folder) for arguments in COMMAND.findall(text)]


class Explain(unittest.TestCase):
    def assert_refused(self, done: subprocess.CompletedProcess[str], message: str) -> None:
        self.assertEqual((done.returncode, done.stdout), (COULD_NOT_CHECK, ""))
        self.assertIn(message, done.stderr)

    def test_the_list_has_a_line_for_each_kind(self) -> None:
        for arguments in ([], ["--help"]):
            done = explain(*arguments)
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertEqual(re.findall(r"^  (\S+) +\w.*$", done.stdout, re.MULTILINE), declared_kinds())

    def test_each_kind_has_a_whole_text(self) -> None:
        for kind in declared_kinds():
            with self.subTest(kind):
                done = explain(kind)
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                self.assertTrue(done.stdout.startswith(f"{kind}: "))
                lines = done.stdout.splitlines()
                self.assertLessEqual({"Example", "Only a note", "Not seen"}, set(lines))
                self.assertEqual([line for line in lines if len(line) > 80], [])

    def test_each_example_has_its_fault_and_a_clean_repair(self) -> None:
        for kind in declared_kinds():
            with self.subTest(kind):
                faulty, repaired = run_example(kind)
                self.assertEqual(faulty.status, FOUND_ERRORS, faulty.text)
                found = {error["kind"] for error in faulty.errors}
                self.assertEqual(found, {kind} | SIDE_EFFECTS.get(kind, set()), faulty.text)
                self.assertEqual((repaired.status, repaired.report["findings"]), (0, []), repaired.text)

    def test_an_unknown_kind_is_answered_with_the_known_ones(self) -> None:
        for word in ("race", "", "../explain/deadlock"):
            with self.subTest(word):
                known = ", ".join(declared_kinds())
                self.assert_refused(explain(word), f"there is no kind `{word}`; the kinds are {known}\n")

    def test_two_kinds_are_refused(self) -> None:
        self.assert_refused(explain("deadlock", "data-race"), "one kind at a time")

    def test_missing_files_are_named(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch).resolve()
            texts = copy / "share/warpsan/explain"
            (copy / "bin").mkdir()
            shutil.copy(BUILD / "bin/warpsan", copy / "bin")
            self.assert_refused(explain(installation=copy), f"found no explanations in `{texts}`")
            shutil.copytree(BUILD / "share", copy / "share")
            (texts / "deadlock.cu").unlink()
            self.assert_refused(explain("deadlock", installation=copy), f"cannot read `{texts}/deadlock.cu`")
