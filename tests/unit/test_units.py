"""Runs each cmocka program."""

import subprocess

import pytest
from paths import BUILD, ROOT, make_command_line


@pytest.mark.parametrize("name", sorted(p.stem for p in (ROOT / "tests/unit").glob("test_*.c")))
def test_unit(name):
    argv = make_command_line(BUILD / "tests/unit" / name, env={"BUILD": BUILD})
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
