import json

import pytest

from fastmine.cli import main


@pytest.fixture
def describe(tmp_path, capsys):
    path = tmp_path / "people.csv"
    path.write_text("Age;Size;Zip\n1,5;S;01\n2,5;L;02\n2,5;L;02\n?;M;03\n")
    return lambda *options: (main(["describe", str(path), *options]), *capsys.readouterr())


def test_the_report_counts_duplicate_rows(describe):
    status, out, _ = describe()
    assert (status, out.splitlines()[0]) == (0, "rows: 4, columns: 3, duplicate rows: 1")


def test_scales_and_formats(describe):
    options = "--scale", "size=S,M,L", "--scale", "0=2.5,1.5", "--text", "Zip", "--format", "jsonl"
    age, size, code = map(json.loads, describe(*options)[1].splitlines())
    assert (age["missing"], age["min"], size["max"], code["mode"]) == (1, 2.5, "L", "02")


@pytest.mark.parametrize("option", ["Height=nominal", "Size=big", "Size=S,M"])
def test_a_bad_scale_is_one_line(describe, option):
    status, out, error = describe("--scale", option)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert option.partition("=")[0] in error
