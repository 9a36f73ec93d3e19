"""What the benchmarks share: public data, timing, capped peer processes and tables."""

import math
import multiprocessing
import os
import re
import resource
import time
from pathlib import Path

MEMORY_CAP = 12 << 30


def public_file(name):
    """The path of a public data set, or None when FASTMINE_DATA does not hold it."""
    folder = os.environ.get("FASTMINE_DATA")
    return Path(folder, name) if folder and Path(folder, name).exists() else None


def best_time(call, repeats=5, enough=2.0):
    """The least time of up to `repeats` calls, stopping after `enough` seconds; and a result."""
    best, spent, result = math.inf, 0.0, None
    for _ in range(repeats):
        result = None  # freeing the last result is not part of the next call
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        best, spent = min(best, seconds), spent + seconds
        if spent > enough:
            break
    return best, result


def in_capped_process(call, seconds):
    """Return `call()` from a forked process, or None if it runs out of time or memory."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        try:
            sender.send(call())
        except MemoryError:
            sender.send(None)
        except Exception as error:
            sender.send(RuntimeError(repr(error)))

    process = context.Process(target=run)
    process.start()
    sender.close()
    try:
        result = receiver.recv() if receiver.poll(seconds) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()
    if isinstance(result, RuntimeError):  # a broken call must not pass for a slow one
        raise result
    return result


def resident(field):
    """VmRSS or VmHWM, in bytes, on Linux. getrusage's peak would include a parent process's."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def geometric_mean(values):
    values = list(values)
    return math.exp(sum(map(math.log, values)) / len(values))


def print_table(title, header, rows):
    """Print a Markdown table under a heading."""
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def print_ratios(title, header, rows):
    """Print a table whose floats are ratios, with their geometric means as a last row."""
    means = [
        geometric_mean(column) if isinstance(column[0], float) else ""
        for column in zip(*rows, strict=True)
    ]
    rows = [*rows, ["**Geometric mean**", *means[1:]]]
    cells = [
        [f"{cell:,.{1 + (cell < 1)}f}×" if isinstance(cell, float) else cell for cell in row]
        for row in rows
    ]
    print_table(title, header, cells)
