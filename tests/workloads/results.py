"""Readers of what each program has to show. Each takes a run's folder and its standard output, and returns an outcome
by test name. Outcomes are compared as they are, and one that starts with "pass" counts as passed."""

import bz2
import json
import re
from xml.etree import ElementTree

COLOUR = re.compile(r"\033\[[0-9;]*m")
CLBLAST_CORRECT_MARKS = ":."


def piglit(folder, _output):
    tests = json.loads(bz2.decompress((folder / "out/results.json.bz2").read_bytes()))["tests"]
    outcomes = {}
    for name, test in tests.items():
        subtests = {f"{name}@{part}": result for part, result in test["subtests"].items() if part != "__type__"}
        outcomes |= subtests or {name: test["result"]}
        # A test can die after its last subtest.
        if subtests and test["returncode"]:
            outcomes[name] = f"status {test['returncode']}"
    return outcomes


def pytest(folder, _output):
    def outcome(case):
        return next((child.tag for child in case if child.tag in ("failure", "error", "skipped")), "pass")

    cases = ElementTree.parse(folder / "junit.xml").iter("testcase")
    # The names hold the addresses of OpenCL objects.
    return {re.sub(r" at 0x\w+", "", f"{case.get('classname')}.{case.get('name')}"): outcome(case) for case in cases}


def clblast(_folder, output):
    """CLBlast prints one mark for each test."""
    marks = "".join(re.findall(r"^   ([-:.X/\\o]+)$", COLOUR.sub("", output), re.MULTILINE))
    return {f"test {n}": "pass" if mark in CLBLAST_CORRECT_MARKS else mark for n, mark in enumerate(marks, 1)}


def lines(pattern):
    """Each match is a test that passed. Its groups, `name` and `value`, must both come out the same in every run."""

    def read(_folder, output):
        matches = re.finditer(pattern, output, re.MULTILINE)
        return {match["name"]: f"pass {match.groupdict().get('value', '')}".strip() for match in matches}

    return read
