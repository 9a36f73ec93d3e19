"""Compile the kernels now, so that no later run waits for them."""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from fastmine.cli.rehearsals import TOPICS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "topics",
        nargs="*",
        type=topic,
        metavar="TOPIC",
        help=f"only these, of: {', '.join(TOPICS)}",
    )


def topic(text: str) -> str:
    if text not in TOPICS:
        raise argparse.ArgumentTypeError(f"no topic is {text!r}: choose from {', '.join(TOPICS)}")
    return text


def run(args: argparse.Namespace) -> None:
    folder = _writable_cache_folder()
    for name in dict.fromkeys(args.topics or TOPICS):
        before, start = _entries(folder), time.perf_counter()
        TOPICS[name]()
        compiled, seconds = len(_entries(folder) - before), time.perf_counter() - start
        print(f"{name}: {compiled or 'nothing'} compiled, {seconds:.1f} s", flush=True)
    print(f"The cache is in {folder}")


def _writable_cache_folder() -> Path:
    """Elsewhere a cache that cannot be written only costs time. Here it defeats the purpose."""
    from fastmine._runtime.cache import cache_folders

    for folder in cache_folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    tried = " or ".join(map(str, cache_folders()))
    raise OSError(f"cannot write to {tried}: set NUMBA_CACHE_DIR to a writable folder")


def _entries(folder: Path) -> set[Path]:
    return set(folder.glob("*.kernel"))
