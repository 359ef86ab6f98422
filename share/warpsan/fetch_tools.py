"""Fetches NVIDIA's wheels of nvcc and nvdisasm with pip, for `warpsan setup` and for building warpsan."""

from __future__ import annotations

import argparse
import fcntl
import importlib.util
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COULD_NOT_CHECK = 125
# Where the wheels put their bin/, include/ and lib/.
TOOLKIT = "nvidia/cu13"
RECEIPT = "wheels.txt"


@dataclass(frozen=True)
class Tool:
    name: str
    folder: str
    wheels: tuple[str, ...]
    links: tuple[tuple[str, str], ...] = ()

    @property
    def receipt(self) -> str:
        return "\n".join(self.wheels) + "\n"

    def program(self, folder: Path) -> Path:
        return folder / TOOLKIT / "bin" / self.name


TOOLS = (
    Tool(
        "nvcc",
        "toolkit",
        # nvcc's wheel does not pin the two that it depends on, and newer ones write PTX that it cannot read.
        wheels=(
            "nvidia-cuda-nvcc==13.0.88",
            "nvidia-cuda-crt==13.0.88",
            "nvidia-nvvm==13.0.88",
            "nvidia-cuda-cccl==13.0.85",
            "nvidia-cuda-runtime==13.0.96",
            "nvidia-nvtx==13.0.85",
        ),
        # nvcc links with these two names, which wheels cannot hold since they are symbolic links.
        links=(("lib64", "lib"), ("lib/libcudart.so", "libcudart.so.13")),
    ),
    Tool("nvdisasm", "nvdisasm", wheels=("nvidia-cuda-nvdisasm==13.2.51",)),
)


class Failure(Exception):
    pass


def say(text: str) -> None:
    print(f"warpsan: {text}", file=sys.stderr, flush=True)


def is_current(tool: Tool, folder: Path) -> bool:
    receipt = folder / RECEIPT
    return (
        tool.program(folder).exists() and receipt.exists() and receipt.read_bytes() == tool.receipt.encode()
    )


def unpack(tool: Tool, folder: Path, lock: int) -> None:
    if importlib.util.find_spec("pip") is None:
        raise Failure(f"{sys.executable} has no pip; install it (python3-pip on Debian), or activate a venv")
    say(f"fetching {tool.name} with pip: {' '.join(tool.wheels)}")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-user", "--only-binary", ":all:"]
    # pip holds the lock too, in case it outlives us.
    done = subprocess.run([*pip, "--target", str(folder), *tool.wheels], stdout=sys.stderr, pass_fds=[lock])
    if done.returncode != 0:
        raise Failure(f"pip could not fetch {tool.name}; `python3 -m pip config list` shows its settings")
    for name, target in tool.links:
        (folder / TOOLKIT / name).symlink_to(target)
    if subprocess.run([tool.program(folder), "--version"], stdout=subprocess.DEVNULL).returncode != 0:
        raise Failure(f"the {tool.name} that pip fetched does not run on this system")
    (folder / RECEIPT).write_text(tool.receipt)


def fetch(tool: Tool, folder: Path, lock: int) -> None:
    """The folder is only ever renamed into place, whole. A failure leaves the one that was there."""
    scratch = folder.with_suffix(".partial")
    shutil.rmtree(scratch, ignore_errors=True)  # from a run that was killed
    try:
        unpack(tool, scratch / "new", lock)
        if folder.exists():
            folder.rename(scratch / "old")
        (scratch / "new").rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def fetch_all(tools: list[Tool], cache: Path, force: bool) -> None:
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(cache / "setup.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for tool in tools:
            folder = cache / tool.folder
            if force or not is_current(tool, folder):
                fetch(tool, folder, lock.fileno())
            say(f"{tool.name} is at {tool.program(folder)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="warpsan's cache, usually ~/.cache/warpsan")
    parser.add_argument("--only", choices=[tool.name for tool in TOOLS], help="fetch just this one")
    parser.add_argument("--force", action="store_true", help="fetch even what is there")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tools = [tool for tool in TOOLS if options.only in (None, tool.name)]
    try:
        fetch_all(tools, options.cache.absolute(), options.force)
    except (Failure, OSError, KeyboardInterrupt) as failure:
        say(str(failure) or "the fetch was interrupted")
        return COULD_NOT_CHECK
    return 0


if __name__ == "__main__":
    sys.exit(main())
