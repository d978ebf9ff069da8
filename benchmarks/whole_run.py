"""Wall time and peak memory of a command, with all the processes that it starts.

python -m benchmarks.whole_run cod run --out DIR
"""

import sys
import time
from contextlib import suppress

import psutil


def resident_megabytes(process: psutil.Process) -> float:
    """Shared libraries count once for each process, so this errs high."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total / 2**20


if __name__ == "__main__":
    start, command, peak = time.monotonic(), psutil.Popen(sys.argv[1:]), 0.0
    while command.poll() is None:
        peak = max(peak, resident_megabytes(command))
        time.sleep(0.25)
    print(f"{time.monotonic() - start:.0f} s, at most {peak:,.0f} MB")
    sys.exit(command.returncode)
