"""What is wrong with a run under gpusan, judged against a plain run of the same workload."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Run:
    status: int
    outcomes: dict
    errors: list = field(default_factory=list)
    summary: dict = field(default_factory=dict)
    mode: str | None = None

    @property
    def passed(self):
        return sum(outcome.startswith("pass") for outcome in self.outcomes.values())

    def launches(self, *ways):
        return sum(self.summary.get("launches", {}).get(way, 0) for way in ways)


def explains(true_error, record):
    modules = {Path(frame.get("module", "")).name for frame in record.get("stack", [])}
    return true_error.program in modules and true_error.fields.items() <= record.items()


def describe(record):
    what = " ".join(record[key] for key in ("kind", "access", "call", "kernel") if key in record)
    return f"{what} from {next((frame.get('module') for frame in record.get('stack', [])), 'an unknown place')}"


def problems(workload, plain, checked):
    if not plain.passed:
        yield "no test passes even without gpusan"
    if checked.status != plain.status:
        yield f"the exit status is {checked.status}, but {plain.status} without gpusan"
    for test in sorted(plain.outcomes.keys() | checked.outcomes.keys()):
        expected, got = plain.outcomes.get(test, "absent"), checked.outcomes.get(test, "absent")
        if got != expected:
            yield f"{test}: {got}, but {expected} without gpusan"

    if not checked.launches("proved", "checked", "guarded", *(["unchecked"] if workload.uses_only_images else [])):
        yield "gpusan checked no launch"
    if checked.mode == "exact" and 9 * checked.launches("guarded", "unchecked") > checked.launches("proved", "checked"):
        yield "fewer than nine in ten launches were checked exactly"
    if checked.summary.get("lost_events"):
        yield "messages from the program were lost"
    for record in checked.errors:
        if not any(explains(true_error, record) for true_error in workload.true_errors):
            yield f"a report that is not listed as a true error: {describe(record)}"
    for true_error in workload.true_errors:
        if not any(explains(true_error, record) for record in checked.errors):
            yield f"a true error was not reported: {true_error.program}: {true_error.reason}"
