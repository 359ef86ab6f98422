"""What a test expects to be reported for a faulty kernel."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Expected:
    kind: str
    phrase: str
    severity: str = "error"
    other_notes: int = 0  # of tolerated patterns that the fault is made of
    findings: int = 1


def race(phrase: str, severity: str = "error") -> Expected:
    return Expected("data-race", phrase, severity)


def misuse(phrase: str, severity: str = "error") -> Expected:
    return Expected("barrier-misuse", phrase, severity)


def invalid(phrase: str) -> Expected:
    return Expected("invalid-access", phrase)


def deadlock(phrase: str) -> Expected:
    return Expected("deadlock", phrase)


def undefined(phrase: str) -> Expected:
    return Expected("uninitialized-read", phrase)
