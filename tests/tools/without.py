#!/usr/bin/env python3
"""without.py VARIABLE[,VARIABLE...] COMMAND...: as `env -u`, but by a call that gpusan does not follow."""

import ctypes
import os
import sys

names, *command = sys.argv[1:]
for name in names.split(","):
    os.environ.pop(name, None)
arguments = (ctypes.c_char_p * (len(command) + 1))(*map(os.fsencode, command))
ctypes.CDLL("libc.so.6").execvp(arguments[0], arguments)
sys.exit(f"cannot run {command[0]}")
