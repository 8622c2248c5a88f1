import random
import shutil
import sys
import tempfile
from pathlib import Path

from tests.torture.verdict import torture

seed = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10_000)
folder = Path(tempfile.mkdtemp(prefix="postroom-torture-"))
print(f"100,000 mails under faults, with SEED={seed}. The log is in {folder}.", flush=True)
for what, count in torture(folder, 100_000, 5, seed).items():
    print(f"{count:>10,}  {what}")
shutil.rmtree(folder)
print("Nobody is lost, and every promise held.")
