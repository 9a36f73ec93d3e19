"""The options that say where and how to write a result."""

import argparse
import io
import os
import sys
from pathlib import Path
from typing import Any

from fastmine.cli import values

TERMINAL_ROWS = 40
SUFFIX_FORMATS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}


def add_output_options(parser: argparse.ArgumentParser) -> Any:
    """Add the output options; return their group."""
    group = parser.add_argument_group("output")
    add = group.add_argument
    add("-o", "--output", metavar="FILE", help="write to this file, gzipped if it ends in .gz")
    add(
        "--format",
        choices=["table", "csv", "jsonl", "parquet"],
        help="by default a table on a terminal; elsewhere what the file's name says, or CSV",
    )
    add(
        "--limit",
        type=values.count,
        metavar="N",
        help=f"write only the first N rows (default: {TERMINAL_ROWS} on a terminal, else all)",
    )
    return group


def check_destination(args: argparse.Namespace) -> None:
    """Refuse before the work starts what could not, or must not, be written."""
    if args.output in (None, "-"):
        if args.format == "parquet":
            raise ValueError("--format parquet needs --output FILE")
        return
    check_file(args, "output")


def check_file(args: argparse.Namespace, option: str) -> None:
    """Refuse the file of this option if it cannot be written, or is the input."""
    name, source = getattr(args, option), getattr(args, "file", "-")
    path = Path(name)
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"--{option} {name} is not a file in a folder that exists")
    if path.is_file() and os.path.isfile(source) and path.samefile(source):
        raise ValueError(f"--{option} {name} would overwrite the input")


def write(table: Any, args: argparse.Namespace, noun: str = "rows") -> None:
    """Write a `Table`, in its order, where and how the options say."""
    from fastmine.results.files import write_text

    path = None if args.output == "-" else args.output
    on_terminal = path is None and sys.stdout.isatty()
    suffix = Path((path or "").lower().removesuffix(".gz")).suffix
    form = args.format or ("table" if on_terminal else SUFFIX_FORMATS.get(suffix, "csv"))
    limit = TERMINAL_ROWS if args.limit is None and on_terminal and form == "table" else args.limit
    shown = table if limit is None else table.head(limit)
    if path is None:
        allow_any_text()
    if form == "table":
        text = f"{shown.to_text()}\n{_footer(len(shown), len(table), noun)}\n"
        write_text(path or sys.stdout, lambda file: print(text, end="", file=file))
    else:
        getattr(shown, f"to_{form}")(path or sys.stdout)


def allow_any_text() -> None:
    """Keep standard output from failing on characters that its encoding lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def _footer(shown: int, total: int, noun: str) -> str:
    if shown < total:
        return f"\nThe first {shown:,} of {total:,} {noun}; --limit N or --output FILE gives more."
    return f"\n{total:,} {noun.removesuffix('s') if total == 1 else noun}"
