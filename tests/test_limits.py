"""Input past the real limits of docs/limits.md is refused in a process with little memory."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_refusals_under_a_memory_cap():
    run = subprocess.run(
        [sys.executable, "-m", "tests.programs.past_limits"],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parent.parent,
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
