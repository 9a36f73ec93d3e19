"""Tables as CSV and JSON lines, in files that are replaced whole or not at all."""

import contextlib
import csv
import gzip
import io
import json
import math
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

from fastmine.results.columns import Column, NestedColumn

Destination: TypeAlias = str | os.PathLike[str] | IO[str] | None
Batches: TypeAlias = Iterable[Mapping[str, Column]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` only if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device cannot be replaced
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        if target.exists():
            target.open("ab").close()  # a write-protected file stays protected
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_text(destination: Destination, write: Callable[[IO[str]], None]) -> str | None:
    """Write to a path (gzipped if it ends in .gz) or an open file; return the text for None."""
    if destination is None:
        text = io.StringIO()
        write(text)
        return text.getvalue()
    if isinstance(destination, str | os.PathLike):
        opener: Any = gzip.open if os.fspath(destination).endswith(".gz") else open
        with (
            replacing(destination) as draft,
            opener(draft, "wt", encoding="utf-8", newline="") as file,
        ):
            write(file)
    else:
        write(destination)
    return None


def _as_spreadsheet_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return "'" + value if is_formula else value


def _csv_cells(column: Column) -> Iterable[Any]:
    if isinstance(column, NestedColumn):
        return map(_as_spreadsheet_text, column.to_texts())
    cells = column.tolist()
    return cells if column.dtype.kind in "biuf" else map(_as_spreadsheet_text, cells)


def write_csv(file: IO[str], names: Iterable[str], batches: Batches) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_as_spreadsheet_text, names))
    for batch in batches:
        writer.writerows(zip(*map(_csv_cells, batch.values()), strict=True))


def _json_cells(column: Column) -> Iterable[Any]:
    if isinstance(column, NestedColumn):
        return column.to_lists()
    return map(_json_value, column.tolist())


def _json_value(value: Any) -> Any:
    """JSON has no NaN or infinity: the first is null, the second the text that floats parse."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


def write_jsonl(file: IO[str], batches: Batches) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for batch in batches:
        rows = zip(*map(_json_cells, batch.values()), strict=True)
        file.write("".join(encode(dict(zip(batch, row, strict=True))) + "\n" for row in rows))
