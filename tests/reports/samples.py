"""Saved reports that are made up, for what no small program would give."""

import json

from harness import ProgramTest, warpsan

SOURCE = """\
__global__ void rotate(int* out) {
  __shared__ int ring[64];
  ring[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  int next = ring[(threadIdx.x + 1) % 64];
  ring[threadIdx.x] = next;
  while (atomicCAS(out, 0, 1) != 0) {}
  __syncthreads();
}
"""


def frame(line, file="ring.cu", function="rotate"):
    return {"file": file, "line": line, "column": 3, "function": function, "library": False}


def site(line, label="4-byte read", **place):
    blamed = frame(line, **place)
    return {
        **{key: blamed[key] for key in ("file", "line", "column", "function")},
        "label": label,
        "stack": [blamed],
        "host_stack": [],
        "ptx": {"text": "ld.shared.u32 %r1, [%r2];", "line": 30 + line},
        "thread": {"block": [0, 0, 0], "thread": [31, 0, 0], "warp": 0, "lane": 31},
        "access": {"type": "read", "space": "shared", "bytes": 4, "object": "`ring`", "offset": -4},
    }


def step(kind, track, text, line, key=False):
    return {"kind": kind, "track": track, "text": text, "place": frame(line), "key": key}


def waiter(warp, lanes, at, awaits, waits_for):
    return {
        "block": [0, 0, 0],
        "warp": warp,
        "lanes": lanes,
        "site": at,
        "awaits": awaits,
        "waits_for": waits_for,
    }


def rerun(schedule, needed=True, **fields):
    story = [step("held", "warp 0", "warp 0 is held back", 5), step("fault", None, "all hang", 8, key=True)]
    return {
        "launch": 1,
        "schedule": schedule,
        "token": f"token-{schedule}",
        "needed": needed,
        "consequence": "the other order hangs",
        "story": story,
        **fields,
    }


def race(**fields):
    return {
        "kind": "data-race",
        "severity": "error",
        "kernel": "rotate",
        "message": "write to shared `ring` races with a read from another warp",
        "count": 2,
        "other_kernels": [],
        "conflict": None,
        "within": None,
        "advisory": False,
        "promoted": False,
        "sites": [site(6, "4-byte write"), site(5)],
        "notes": ["no barrier lies between them"],
        "help": ["add a barrier:\n__syncthreads();"],
        "process": "ring.cu",
        "run": None,
        "timeline": [
            step("barrier", None, "all warps meet", 4),
            step("read", "warp 0", "warp 0 reads `ring`", 5, key=True),
            step("write", "warp 1", "warp 1 writes `ring`", 6, key=True),
        ],
        "waiters": [],
        "rerun": None,
        **fields,
    }


def hang(**fields):
    waiters = [
        waiter(0, 0x00000001, 1, "barrier 0", [1, 2]),
        waiter(0, 0xFFFFFFFE, 0, "global `out`", [0]),
        waiter(1, 0x0000FFFF, 0, "global `out`", [0]),
    ]
    own = {
        "kind": "deadlock",
        "message": "threads wait for `out` to change",
        "sites": [site(7, "spinning"), site(8, "at the barrier")],
        "timeline": [],
        "waiters": waiters,
    }
    return race(**own | fields)


def reason(message="`tex.2d` is not supported", **fields):
    return {
        "cause": "unsupported",
        "message": message,
        "site": None,
        "notes": [],
        "help": [],
        "process": None,
        **fields,
    }


def exploration(**fields):
    return {
        "schedules": 40,
        "auto": False,
        "shard": 1,
        "shards": 1,
        "folder": None,
        "replay": None,
        "launches": 2,
        "fixed_launches": 1,
        "random_schedules": 80,
        "aimed_schedules": 4,
        "replayed_launches": 0,
        "fingerprint": "00000000deadbeef",
        "unexplored": [],
        "over_budget": [],
        **fields,
    }


def settings(**fields):
    return {
        "device": "sm_90",
        "sms": None,
        "device_memory": None,
        "max_steps": 2_000_000_000,
        "kernel_name": [],
        "kernel_name_exclude": [],
        "launch_skip": 0,
        "launch_count": 0,
        "model_chosen": False,
        "checks": True,
        "random_walks": False,
        **fields,
    }


def report(*findings, reasons=(), **fields):
    has_errors = any(finding["severity"] == "error" for finding in findings)
    return {
        "format": 1,
        "verdict": "findings" if has_errors else "incomplete" if reasons else "clean",
        "reasons": list(reasons),
        "command": "ring.cu",
        "program": {"exit_code": 0, "signal": None},
        "model": "its",
        "strict": False,
        "seed": 0,
        "settings": settings(),
        "launches": 3,
        "unchecked_launches": 0,
        "warp_instructions": 1234,
        "timing_dependent": False,
        "exploration": None,
        "gpu": None,
        "suppressions": [],
        "runs": [],
        "findings": list(findings),
        **fields,
    }


def shard(number, *findings, tried=None, **fields):
    """One of four, which together have tried what `exploration()` has."""
    own = {"shard": number, "shards": 4, "folder": "/ci/tree", "random_schedules": 20, "aimed_schedules": 1}
    return report(*findings, exploration=exploration(**own | (tried or {})), **fields)


def as_saved(document):
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


class SavedReportTest(ProgramTest):
    def setUp(self):
        self.folder = self.scratch()
        (self.folder / "ring.cu").write_text(SOURCE)

    def save(self, *documents):
        """Writes 1.json, 2.json and so on, from objects or text, and returns their names."""
        names = [f"{number}.json" for number in range(1, len(documents) + 1)]
        for name, document in zip(names, documents, strict=True):
            (self.folder / name).write_text(document if isinstance(document, str) else as_saved(document))
        return names

    def show(self, *arguments, folder=None):
        return warpsan("report", *arguments, folder=folder or self.folder)

    def merge(self, *documents):
        return self.show(*self.save(*documents))
