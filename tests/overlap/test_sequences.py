"""Random sequences of dependent launches and events, beside a plain model that keeps each past as a set."""

import os
import random
from dataclasses import astuple, dataclass, field
from pathlib import Path

from harness import FOUND_ERRORS, ProgramTest, warpsan_run

HERE = Path(__file__).resolve().parent
TRIALS = int(os.environ.get("WARPSAN_TRIALS", "200"))
BUFFERS = 6
NONE = -1
# As in sequences.cu.
NEVER, BEFORE_WAIT, AFTER_WAIT = range(3)
NO_EVENT, AT_TRIGGER, AT_BLOCK_START, LAUNCH_COMPLETION = range(4)

Past = frozenset[int]  # launches, by number


@dataclass(frozen=True)
class Plan:
    stream: int
    overlaps: int
    event: int
    early_read: int
    early_write: int
    trigger: int
    waits: int
    late_read: int
    is_read_only: int
    late_write: int


@dataclass(frozen=True)
class Primary:
    at_signal: Past
    for_wait: Past
    whole: Past


@dataclass
class Stream:
    whole: Past = frozenset()
    last_launch: Primary | None = None
    # What it has waited for since that launch.
    awaited: Past = frozenset()
    primaries: list[Primary] = field(default_factory=list)


class Model:
    def __init__(self) -> None:
        self.streams = [Stream(), Stream()]
        self.host: Past = frozenset()
        self.event: tuple[Past, list[Primary]] = (frozenset(), [])
        self.plans: list[Plan] = []
        self.has_race = False

    def record(self, stream: Stream) -> None:
        stream.whole |= self.host
        self.event = (stream.whole, [])

    def wait(self, stream: Stream) -> None:
        past, primaries = self.event
        stream.whole |= past
        stream.awaited |= past
        stream.primaries += primaries

    def synchronize(self, stream: Stream) -> None:
        self.host |= stream.whole

    def access(self, buffer: int, past: Past, *, writes: bool) -> None:
        for number, other in enumerate(self.plans):
            touched = [other.early_write, other.late_write]
            if writes:
                touched += [other.early_read, other.late_read]
            self.has_race |= buffer != NONE and buffer in touched and number not in past

    def launch(self, plan: Plan) -> None:
        stream = self.streams[plan.stream]
        primaries = list(stream.primaries)
        start = self.host | stream.whole
        if plan.overlaps and stream.last_launch:
            primaries.append(stream.last_launch)
            start = self.host | stream.awaited | stream.last_launch.at_signal
        whole = (self.host | stream.whole).union(*(primary.whole for primary in primaries))
        late = start.union(*(primary.for_wait for primary in primaries)) if plan.waits else start
        self.access(plan.early_read, start, writes=False)
        self.access(plan.early_write, start, writes=True)
        self.access(plan.late_read, start if plan.is_read_only else late, writes=False)
        self.access(plan.late_write, late, writes=True)

        own = {len(self.plans)}
        self.plans.append(plan)
        at_trigger = whole if plan.waits and plan.trigger != BEFORE_WAIT else start
        for_wait = (whole if plan.waits else start) | own
        self.streams[plan.stream] = Stream(whole | own, Primary(at_trigger, for_wait, whole | own))
        if plan.event != NO_EVENT:
            signal = at_trigger if plan.event == AT_TRIGGER else start
            waited_for = [] if plan.event == LAUNCH_COMPLETION else [Primary(signal, for_wait, whole | own)]
            self.event = (signal, waited_for)


def random_plan(draw: random.Random) -> Plan:
    def buffer(chance: float) -> int:
        return draw.randrange(BUFFERS) if draw.random() < chance else NONE

    early_write, late_read = buffer(0.2), buffer(0.8)
    return Plan(
        stream=int(draw.random() < 0.25),
        overlaps=int(draw.random() < 0.8),
        event=draw.choice([NO_EVENT, NO_EVENT, AT_TRIGGER, AT_BLOCK_START, LAUNCH_COMPLETION]),
        early_read=buffer(0.5),
        early_write=early_write,
        trigger=draw.randrange(3),
        waits=int(draw.random() < 0.75),
        late_read=late_read,
        is_read_only=int(late_read != early_write and draw.random() < 0.3),
        late_write=buffer(0.8),
    )


def random_calls(draw: random.Random) -> tuple[list[str], bool]:
    """Returns calls that end at the first race, if they have one, and whether they do."""
    model = Model()
    calls = []
    while len(model.plans) < draw.randrange(3, 8) and not model.has_race:
        name = draw.choices(["launch", "record", "wait", "synchronize"], [12, 1, 5, 1])[0]
        if name == "launch":
            plan = random_plan(draw)
            model.launch(plan)
            calls.append("launch:" + ",".join(map(str, astuple(plan))))
        else:
            stream = draw.randrange(2)
            getattr(model, name)(model.streams[stream])
            calls.append(f"{name}:{stream}")
    return calls, model.has_race


class SequenceTest(ProgramTest):
    def test_races_are_those_of_the_model(self) -> None:
        for trial in range(TRIALS):
            calls, has_race = random_calls(random.Random(trial))
            blocks = "16" if trial % 2 else "2"
            with self.subTest(" ".join([blocks, *calls])):
                run = warpsan_run("--strict", "sequences.cu", "--", blocks, *calls, folder=HERE)
                self.assertEqual(run.status, FOUND_ERRORS if has_race else 0, run.stderr)
