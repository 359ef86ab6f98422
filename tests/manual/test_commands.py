"""Runs each `warpsan` command that the manual shows, through a shell, beside the files that it names."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, FOUND_ERRORS, NVCC, WARPSAN, ProgramTest, nvcc

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A synopsis is no command. tests/install runs `warpsan setup`, and tests/gpu `--gpu`, with stand-ins.
NOT_RUN = re.compile(r"\[|COMMAND|^warpsan setup|--gpu")


def commands_in(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    lines = (line.split("  #")[0].strip() for block in blocks for line in block.splitlines())
    return [line for line in lines if line.startswith("warpsan ") and not NOT_RUN.search(line)]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class ManualTest(ProgramTest):
    def shell(self, command):
        tools = [str(WARPSAN.parent), os.path.dirname(shutil.which(NVCC)), os.environ["PATH"]]
        environment = {**os.environ, "PATH": ":".join(tools), "WARPSAN_CACHE_DIR": str(BUILD / "programs")}
        shell = ["timeout", "300", "bash", "-o", "pipefail", "-c", command]
        return subprocess.run(shell, cwd=self.folder, env=environment, capture_output=True, text=True)

    def make_project(self):
        self.folder = self.scratch()
        shutil.copy(HERE / "app.cu", self.folder)
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        nvcc("-arch=sm_90", "-lineinfo", "app.cu", "-o", "app", folder=self.folder)
        nvcc("-arch=sm_90", "-ptx", "app.cu", folder=self.folder)
        shutil.copy(self.folder / "app", self.folder / "tests")
        kernels = (self.folder / "app.ptx").read_text().split(".visible .entry")
        (self.folder / "scale.ptx").write_text(".visible .entry".join(kernels[:2]))
        (self.folder / "in.bin").write_bytes(bytes(4096))
        (self.folder / "CTestTestfile.cmake").write_text("add_test(app app)\n")
        self.shell("warpsan run --json saved.json ./app")
        for shard in 1, 2:
            self.shell(f"warpsan run --schedules 8 --shard {shard}/2 --json shard-{shard}.json ./app")

    def test_each_command_runs(self):
        self.make_project()
        token = ""
        commands = [command for page in PAGES for command in commands_in(page)]
        self.assertGreater(len(commands), 15)
        for command in commands:
            with self.subTest(command):
                done = self.shell(command.replace("TOKEN", token))
                self.assertIn(done.returncode, (0, FOUND_ERRORS), done.stderr)
                self.assertNotIn("incomplete", done.stderr)
                self.assertTrue(done.stdout + done.stderr or "| dot" in command)
                token = next(iter(re.findall(r"--replay ([\w.]+)", done.stderr)), token)

    def test_each_link_leads_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))
