"""The last line of a runner's output, which accounts for every test that it was asked to run."""


def conclude(verdicts):
    """Prints the counts, and returns the exit status. A run in which nothing passed has failed."""
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("passed", "failed", "skipped")))
    return 0 if "passed" in verdicts and "failed" not in verdicts else 1
