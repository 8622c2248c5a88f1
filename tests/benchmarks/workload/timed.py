"""Runs a command, and writes its seconds and peak kilobytes to a file: timed.py FILE COMMAND…

A process inherits its parent's peak, so the parent must be a small one like this.
"""

import os
import sys
import time

began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - began, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
