"""A task's process. The server that started it writes the job to its standard input."""

import pickle
import sys

from postroom.tasks.running import carry_out

if __name__ == "__main__":
    carry_out(*pickle.load(sys.stdin.buffer))
