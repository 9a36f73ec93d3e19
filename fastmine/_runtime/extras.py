"""Imports of optional dependencies."""

import importlib
from typing import Any


def optional_module(name: str, extra: str | None = None) -> Any:
    """Import `name`, or raise an error that says what to install."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        package = name.partition(".")[0]
        alternative = f", or install fastmine with its `{extra}` extra" if extra else ""
        raise ImportError(f"this needs {package}: pip install {package}{alternative}") from error
