"""Runs the Python examples of the manual. A text block right after one is what it prints."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\s*^```text\n(.*?)^```)?", re.M | re.S)


def lines(text):
    return [line.rstrip() for line in text.strip().splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, capsys, request):
    examples = EXAMPLE.findall(page.read_text(encoding="utf-8"))
    if any("FASTMINE_DATA" in code for code, _ in examples):
        monkeypatch.setenv("FASTMINE_DATA", str(request.getfixturevalue("public_data").resolve()))
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for code, shown in examples:
        exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out
        assert not shown or lines(printed) == lines(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#\s]+\.\w+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
