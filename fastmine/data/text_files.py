"""Stream a plain or gzipped text file in blocks of whole lines."""

import contextlib
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from fastmine.data.limits import MAX_LINE_LENGTH

Source: TypeAlias = str | os.PathLike[str] | IO[Any]

DEFAULT_ENCODING = "utf-8-sig"
BLOCK_LENGTH = 1 << 18
GZIP_START = b"\x1f\x8b"

# Loggers leave runs of NUL between lines. Within a line, it means binary data or UTF-16.
_NUL_AT_LINE_EDGE = re.compile(r"\0(?:(?<![^\n]\0)\0*+|(?<!\0\0)\0*+(?=\n))")


class Block(NamedTuple):
    """Whole lines, each ending in a line feed. Lines are numbered from 1."""

    first_line: int
    n_lines: int
    text: str

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    def after(self, line: int) -> "Block":
        """The part of this block below the given line."""
        skipped = min(max(0, line + 1 - self.first_line), self.n_lines)
        rest = self.text.split("\n", skipped)[-1]
        return Block(self.first_line + skipped, self.n_lines - skipped, rest)


@contextlib.contextmanager
def open_blocks(source: Source, encoding: str = DEFAULT_ENCODING) -> Iterator[Iterator[Block]]:
    """Open a path, or use an open file, which stays open."""
    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(open(os.path.expanduser(source), "rb"))
        elif not hasattr(source, "read"):
            raise TypeError(f"expected a path or an open file, not a {type(source).__name__}")
        is_text = isinstance(source.read(0), str)
        yield _blocks(source if is_text else _decode(source, encoding, stack), encoding)


def _decode(binary: Any, encoding: str, stack: contextlib.ExitStack) -> IO[str]:
    if not hasattr(binary, "peek"):
        binary = io.BufferedReader(binary)
        stack.callback(binary.detach)
    if binary.peek(2).startswith(GZIP_START):
        binary = stack.enter_context(gzip.GzipFile(fileobj=binary, mode="rb"))
    try:
        # Bytes that do not decode are let through as surrogates, so that their line is known.
        text = io.TextIOWrapper(binary, encoding, errors="surrogateescape")
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a text encoding Python knows") from None
    stack.callback(text.detach)
    return text


def _blocks(stream: IO[Any], encoding: str) -> Iterator[Block]:
    first_line = 1
    while text := _read_lines(stream, first_line, encoding):
        if "\0" in text:
            text = _NUL_AT_LINE_EDGE.sub("", text)
        try:
            utf8 = text.encode()
        except UnicodeEncodeError as error:
            raise _not_text(first_line + text.count("\n", 0, error.start), encoding) from None
        if (nul := text.find("\0")) >= 0:
            raise _not_text(first_line + text.count("\n", 0, nul), encoding, " holds a NUL, so it")
        n_lines = int(np.count_nonzero(np.frombuffer(utf8, np.uint8) == ord("\n")))
        yield Block(first_line, n_lines, text)
        first_line += n_lines


def _read_lines(stream: IO[str], first_line: int, encoding: str) -> str:
    try:
        text = stream.read(BLOCK_LENGTH)
        text += stream.readline(MAX_LINE_LENGTH + 1)
    except UnicodeError:
        raise _not_text(first_line, encoding, " or one below it") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"the gzip file is damaged or cut short ({error})") from None
    text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # joined files have several
    if "\r" in text:  # from a file that the caller opened
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    if len(text) - text.rfind("\n", 0, -1) - 2 > MAX_LINE_LENGTH:
        line = first_line + text.count("\n") - 1
        raise ValueError(f"line {line} is longer than the limit of {MAX_LINE_LENGTH:,} characters")
    return text


def _not_text(line: int, encoding: str, doubt: str = "") -> ValueError:
    return ValueError(
        f"line {line}{doubt} is not {encoding.removesuffix('-sig')} text: save the file as "
        'CSV in UTF-8, or name its encoding, such as encoding="cp1252" or encoding="utf-16"'
    )
