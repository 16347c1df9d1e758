"""Reads gpusan's JSON report, and holds its records to what a test expects."""

import json
from pathlib import Path


def read_records(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def read_report(path, may_be_cut=False):
    """Returns the errors and the summary. Only a report that `may_be_cut` can lack the summary, which is then empty."""
    records = [] if may_be_cut and not Path(path).exists() else read_records(path)
    if records and records[-1]["type"] == "summary":
        return records[:-1], records[-1]
    if not may_be_cut:
        raise ValueError(f"{path} does not end with a summary")
    return records, {}


def matches(wanted, found):
    """What is found may have more fields, and longer lists. A wanted None is a field that must be missing."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return all(matches(value, found.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(found, list):
        return len(wanted) <= len(found) and all(map(matches, wanted, found))
    return wanted == found


def check_errors(wanted_errors, errors):
    """Yields what is wrong. The order does not matter."""
    errors = list(errors)
    for wanted in wanted_errors:
        found = next((error for error in errors if matches(wanted, error)), None)
        if found:
            errors.remove(found)
        else:
            yield f"no error has {wanted}"
    for error in errors:
        yield f"unexpected error {json.dumps({key: error[key] for key in error if 'stack' not in key})[:400]}"
