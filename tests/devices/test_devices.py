#!/usr/bin/env python3
"""test_devices.py GPUSAN PROGRAM: tagged memory behaves as the driver's does, on the emulator's two devices."""

import json
import os
import sys
import unittest

from programs import run, run_gpusan

NATIVE = "the driver's allocator was used"


class Devices(unittest.TestCase):
    def check(self, scenario, *options, **variables):
        """Returns the errors. The scenario must get to its end."""
        self.environment = os.environ | {"EMULATOR_DEVICES": "2"} | variables
        self.result, errors, summary = run_gpusan(GPUSAN, *options, PROGRAM, scenario, env=self.environment, timeout=60)
        self.gaps = json.dumps(summary.get("gaps", []))
        self.assertEqual(self.result.returncode, 66 if errors else 0, self.result.stderr)
        self.assertNotRegex(self.result.stderr, r"line \d+ failed: |emulator: ")
        return errors

    def check_like_plain(self, scenario, *options, **variables):
        errors = self.check(scenario, *options, **variables)
        plain = run(PROGRAM, scenario, env=self.environment, status=0)
        self.assertEqual(self.result.stdout, plain.stdout)
        return errors

    def test_copies_need_no_peer_access(self):
        for options in [], ["--mode=guard"], ["--check-host-calls=no"]:
            self.assertEqual((self.check_like_plain("copies", *options), self.gaps), ([], "[]"))

    def test_peer_access_can_be_enabled_again(self):
        self.assertEqual((self.check_like_plain("peer_access"), self.gaps), ([], "[]"))

    def test_a_kernel_without_peer_access_faults(self):
        for scenario in "kernel_needs_peer_access", "disabled_peer_access":
            self.assertEqual(len(self.check_like_plain(scenario)), 1)

    def test_a_trap_is_blamed_on_its_own_device(self):
        for options in [], ["--mode=guard"]:
            errors = self.check("trap_elsewhere", *options)
            self.assertEqual([(error["kind"], error["kernel"]) for error in errors], [("assertion", "give_up")])

    def test_memory_has_the_drivers_capabilities(self):
        self.assertEqual((self.check_like_plain("capabilities"), self.gaps), ([], "[]"))
        self.assertIn("rdma 1, decompression 1", self.result.stdout)

    def test_sync_memops_makes_synchronous_calls_wait(self):
        for devices in "1", "2":
            self.assertEqual((self.check("sync_memops", EMULATOR_DEVICES=devices), self.gaps), ([], "[]"))
            self.assertEqual(self.result.stdout, "0 3 3\n")

    def test_reused_pages_hold_no_old_data(self):
        self.assertEqual(self.check_like_plain("old_data"), [])

    def test_the_drivers_allocator_is_used_where_only_it_works(self):
        for scenario, reason, variables in (
            ("copies", "cannot access each other", {"EMULATOR_LACKS": "peer-access"}),
            ("capabilities", "RDMA", {"EMULATOR_LACKS": "mapped-rdma"}),
            ("capabilities", "other processes", {"EMULATOR_LACKS": "mapped-ipc"}),
            ("capabilities", "MPI job", {"OMPI_NUM_APP_CTX": "2"}),
        ):
            self.assertEqual(self.check_like_plain(scenario, **variables), [])
            self.assertRegex(self.gaps, f"{NATIVE}.*{reason}")

    def test_one_visible_device_needs_no_peer(self):
        self.check("capabilities", EMULATOR_DEVICES="1", EMULATOR_LACKS="peer-access")
        self.assertNotIn(NATIVE, self.gaps)

    def test_copies_of_newer_drivers_are_checked(self):
        errors = self.check("newer_copies_overflow", EMULATOR_DEVICES="1")
        self.assertEqual([(error["kind"], error["object"]["size"]) for error in errors], [("out-of-bounds", 256)] * 5)


if __name__ == "__main__":
    GPUSAN, PROGRAM = sys.argv[1:3]
    unittest.main(argv=sys.argv[:1])
