"""Runs a command, and writes its seconds and peak kilobytes to a file: timed.py FILE COMMAND…

A process inherits its parent's peak, so the parent must be a small one like this.
"""

import os
import sys
import time
from pathlib import Path

began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
Path(sys.argv[1]).write_text(f"{time.perf_counter() - began} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
