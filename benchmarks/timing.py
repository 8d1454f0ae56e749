"""Timing a fresh process from start to exit. Needs Linux or macOS."""

import os
import shlex
import subprocess
import sys
import time

# Every inversion simulates afresh, and Python may keep its bytecode, as it does after an install.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["HSMAP_CACHE"] = os.devnull
LONG = 12  # seconds: a run that takes longer is not repeated


def once(arguments, folder):
    """Seconds and peak resident megabytes of Python with these arguments. This process stays small, since a
    child inherits its peak."""
    start, command = time.perf_counter(), [sys.executable, *shlex.split(arguments)]
    process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def best(arguments, folder, repeats=2):
    """The shortest time and the highest peak. The cubes that it names are read first, into the page cache."""
    for cube in (path for path in folder.iterdir() if path.name in arguments and path.stat().st_size > 1e8):
        with cube.open("rb", buffering=0) as file:
            buffer = bytearray(1 << 20)
            while file.readinto(buffer):
                pass
    runs = [once(arguments, folder)]
    runs += [once(arguments, folder) for _ in range(repeats - 1 if runs[0][0] < LONG else 0)]
    return min(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def hsmap(command, workers=2):
    return f"-m hsmap {command} --overwrite --quiet" + (f" --workers {workers}" if workers else "")


def table(*columns):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
