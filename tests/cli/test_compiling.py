"""Kinds and names of input files, and the cache of compiled programs."""

import codecs
import os
import subprocess
from pathlib import Path

from harness import HERE, ProgramTest, line_of, warpsan_run

SMALL = HERE / "small.cu"
RACING_LINE = line_of(SMALL, "racing write")


def programs_in(cache: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in cache.rglob("*") if path.is_file()}


class CompilingTest(ProgramTest):
    def test_cache_follows_headers_flags_and_source(self) -> None:
        folder, cache = self.scratch(SMALL.name), self.scratch()
        header, source = folder / "value.h", folder / SMALL.name

        def output(*flags: str) -> str:
            return warpsan_run(*flags, SMALL.name, folder=folder, cache=cache).stdout

        header.write_text("#ifndef VALUE\n#define VALUE 1\n#endif\n")
        # A file saved in the same instant as the build may have changed under it, and so is not cached.
        for path in (header, source):
            os.utime(path, (0, 0))
        self.assertEqual(output(), "1\n")
        built = programs_in(cache)
        self.assertTrue(built)
        self.assertEqual(output("--seed", "1"), "1\n")
        self.assertEqual(programs_in(cache), built, "an unchanged program was compiled again")

        header.write_text(header.read_text().replace("1", "2"))
        self.assertEqual(output(), "2\n")
        self.assertEqual(output("-DVALUE=3"), "3\n")
        source.write_text(source.read_text().replace("(VALUE)", "(-VALUE)"))
        self.assertEqual(output(), "-2\n")

    def test_host_sources_objects_and_archives(self) -> None:
        folder, cache = self.scratch(SMALL.name), self.scratch()

        def define(name: str, value: int) -> None:
            (folder / f"{name}.cpp").write_text(f"int {name}() {{ return {value}; }}\n")
            subprocess.run(["g++", "-c", f"{name}.cpp"], cwd=folder, check=True)
            subprocess.run(["ar", "rcs", f"lib{name}.a", f"{name}.o"], cwd=folder, check=True)

        def output() -> str:
            inputs = (SMALL.name, "a.cpp", "b.o", "third.a", "-L.", "-ld", "-I", "headers")
            return warpsan_run(*inputs, folder=folder, cache=cache).stdout

        for name, value in (("a", 1), ("b", 20), ("c", 300), ("d", 4000)):
            define(name, value)
        (folder / "libc.a").rename(folder / "third.a")
        (folder / "headers").mkdir()
        (folder / "headers/value.h").write_text(
            "int a(), b(), c(), d();\n#define VALUE a() + b() + c() + d()\n"
        )
        self.assertEqual(output(), "4321\n")
        define("d", 5000)
        self.assertEqual(output(), "5321\n")

    def test_awkward_file_names(self) -> None:
        for name in ("two words/größe 核.cu", "$HOME `id` it's, b.cu"):
            with self.subTest(name):
                folder = self.scratch()
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(SMALL.read_bytes())
                run = warpsan_run(name, folder=folder, cache=self.scratch())
                self.assert_error(run, "data-race", name, RACING_LINE)
                self.assertIn("last_thread = threadIdx.x;", run.stderr)

    def test_double_quote_in_file_name(self) -> None:
        """nvcc does not escape one in the PTX that it writes, so it is refused."""
        folder, name = self.scratch(), 'a "quoted" name.cu'
        (folder / name).write_bytes(SMALL.read_bytes())
        run = warpsan_run(name, folder=folder, cache=self.scratch())
        self.assert_incomplete(run, "double quote")

    def test_byte_order_mark_and_carriage_returns(self) -> None:
        folder = self.scratch()
        (folder / SMALL.name).write_bytes(codecs.BOM_UTF8 + SMALL.read_bytes().replace(b"\n", b"\r\n"))
        run = warpsan_run(SMALL.name, folder=folder, cache=self.scratch())
        self.assert_error(run, "data-race", SMALL.name, RACING_LINE)
        self.assertEqual(run, warpsan_run(SMALL.name))
