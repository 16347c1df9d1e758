"""The workload runner must fail what deserves to fail."""

import unittest
from dataclasses import replace

import results
from verdicts import Run, problems
from workloads import TrueError, Workload

OVERRUN = {"kind": "out-of-bounds", "call": "clEnqueueCopyBuffer", "stack": [{"module": "/bin/copy-test"}]}
WORKLOAD = Workload("sample", "", "", dict, true_errors=(TrueError("copy-test", {"kind": "out-of-bounds"}, "why"),))
PLAIN = Run(1, {"first": "pass 1f", "second": "fail"})
CHECKED = replace(PLAIN, errors=[OVERRUN], summary={"launches": {"guarded": 3}})


class Verdicts(unittest.TestCase):
    def test_equal_results_and_listed_errors_pass(self):
        self.assertEqual(list(problems(WORKLOAD, PLAIN, CHECKED)), [])

    def test_each_difference_fails(self):
        for change, message in [
            ({"status": 0}, "exit status is 0"),
            ({"outcomes": {"first": "pass 2f", "second": "fail"}}, "first: pass 2f, but pass 1f"),
            ({"outcomes": {"first": "pass 1f", "second": "pass"}}, "second: pass, but fail"),
            ({"outcomes": {"first": "pass 1f"}}, "second: absent"),
            ({"summary": {"launches": {"unchecked": 3}}}, "checked no launch"),
            ({"summary": CHECKED.summary | {"lost_events": 1}}, "were lost"),
            ({"errors": [OVERRUN, OVERRUN | {"kind": "double-free"}]}, "not listed"),
            ({"errors": [OVERRUN, OVERRUN | {"stack": [{"module": "/bin/other"}]}]}, "not listed"),
            ({"mode": "exact", "summary": {"launches": {"proved": 8, "guarded": 1}}}, "nine in ten"),
            ({"errors": []}, "was not reported"),
        ]:
            [problem] = problems(WORKLOAD, PLAIN, replace(CHECKED, **change))
            self.assertIn(message, problem)

    def test_a_workload_that_does_not_work_proves_nothing(self):
        [problem] = problems(WORKLOAD, replace(PLAIN, outcomes={}), replace(CHECKED, outcomes={}))
        self.assertIn("no test passes", problem)

    def test_clblast_marks_are_told_from_their_legend(self):
        outcomes = results.clblast(None, "   X -> Test produced incorrect results\n   \033[32m:\033[0mX\n   .\n")
        self.assertEqual(list(outcomes.values()), ["pass", "X", "pass"])


if __name__ == "__main__":
    unittest.main()
