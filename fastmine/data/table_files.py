"""Read a table of attributes from a file, as a pandas frame."""

import io
import os
import re
from collections.abc import Hashable, Iterable
from typing import Any

from fastmine._options import check_choice
from fastmine._runtime.extras import optional_module
from fastmine.data.basket_files import is_parquet
from fastmine.data.column_names import find_column, name_list
from fastmine.data.text_files import DEFAULT_ENCODING, Source, open_blocks
from fastmine.data.times import TimeRules

_ARFF_START = re.compile(r"(\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|%.*""")
_CHARACTER_REFERENCE = re.compile(r"&#(\d+);")


def read_table(
    source: Source,
    *,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    text: Hashable | Iterable[Hashable] = None,
    encoding: str = DEFAULT_ENCODING,
) -> Any:
    """Read delimited text or ARFF, plain or gzipped, or a Parquet file.

    Columns become numbers, dates or text; those with no name are called x0, x1... by position.
    A column that is mostly numbers is never taken as text unless `text` names it.

    separator, header, decimal, day_first: needed only when a message calls the file ambiguous.
    text: columns, by name or position, to keep as they are written, such as postal codes.
    """
    pandas = optional_module("pandas", "tables")
    TimeRules(day_first, decimal)  # checks both
    check_choice("header", header, (None, True, False))
    if is_parquet(source):
        optional_module("pyarrow", "tables")
        with open(os.path.expanduser(source), "rb") as file:  # type: ignore[arg-type]
            frame = _with_text(pandas.read_parquet(file), name_list(text))
        kinds = {name: pandas.api.types.infer_dtype(frame[name]) for name in frame}
        plain = {"decimal": "float64", "date": "datetime64[us]"}  # both come as Python objects
        return frame.astype({name: plain[kind] for name, kind in kinds.items() if kind in plain})
    with open_blocks(source, encoding) as opened:
        blocks = list(opened)
    content = "".join(block.text for block in blocks)
    if _ARFF_START.match(content):
        return _with_text(_read_arff(content, pandas), name_list(text))
    from fastmine.data.delimited import read_delimited

    return read_delimited(blocks, separator, header, decimal, day_first, name_list(text))


def column_named(names: Iterable[Hashable], wanted: Hashable, option_name: str) -> Any:
    """The name that `wanted` means: itself in any case, or else a position counted from 0."""
    names = list(names)
    if isinstance(wanted, int) and wanted not in names:
        if str(wanted) not in names and 0 <= wanted < len(names):
            return names[wanted]
        wanted = str(wanted)
    return find_column(names, wanted, option_name)


def _with_text(frame: Any, columns: list[Hashable]) -> Any:
    for column in columns:
        name = column_named(frame.columns, column, "text column")
        frame[name] = frame[name].map(lambda cell: str(cell).removesuffix(".0"), na_action="ignore")
    return frame


def _read_arff(content: str, pandas: Any) -> Any:
    from scipy.io import arff

    def restored(text: str) -> str:
        return _CHARACTER_REFERENCE.sub(lambda found: chr(int(found[1])), text)

    # SciPy keeps nominal values as ASCII bytes.
    escaped = content.replace("&", "&#38;").encode("ascii", "xmlcharrefreplace").decode()
    try:
        rows, meta = arff.loadarff(io.StringIO(escaped))
    except (arff.ArffError, ValueError, IndexError, NotImplementedError, StopIteration) as error:
        cause = "a row is too short" if isinstance(error, IndexError) else str(error)
        raise ValueError(
            f"cannot read this ARFF file ({restored(cause) or 'it has no @data line'}): only "
            "whole rows of numeric, nominal and date attributes are read; save others as CSV"
        ) from None
    _refuse_long_rows(content, len(meta.names()))
    columns = {}
    for name in meta.names():
        kind, declared = meta[name]
        values = rows[name]
        if kind == "nominal":
            known = pandas.Index([value for value in dict.fromkeys(declared) if value != "?"])
            codes = known.get_indexer(values.astype(str))
            values = pandas.Categorical.from_codes(codes, known.map(restored))
        columns[restored(name).strip("'\"")] = values
    return pandas.DataFrame(columns)


def _refuse_long_rows(content: str, width: int) -> None:
    """SciPy drops their last cells in silence."""
    for number, line in enumerate(content.split("\n"), 1):
        if line.count(",") >= width and not line.lstrip().startswith("@"):
            cells = _QUOTED.sub("", line).rstrip(", \t\r").count(",") + 1
            if cells > width:
                raise ValueError(
                    f"line {number} has {cells} cells, but this ARFF file has {width} attributes: "
                    "write decimals with a point, and remove any weights"
                )
