"""The cache of retiled kernels refuses no launch, and evicts those whose graphs are gone."""

import subprocess

import pytest
from paths import BUILD, LIBRARY, make_command_line


def run_workload(mode):
    """Returns the heap's growth over the first and the last shapes."""
    env = {"LD_PRELOAD": LIBRARY, "LD_LIBRARY_PATH": BUILD / "sim", "CUDAGUARD_REPAIR": "retile"}
    argv = make_command_line(BUILD / "tests/cache_workload", mode, env=env)
    process = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stdout + process.stderr[-2000:]
    expected, actual, *growth = map(int, process.stdout.split())
    assert actual == expected
    return growth


@pytest.mark.parametrize("mode", ["destroyed", "nodes"])
def test_kernels_of_destroyed_graphs_are_unloaded(mode):
    first_growth, last_growth = run_workload(mode)
    assert last_growth < first_growth / 10


@pytest.mark.parametrize("mode", ["live", "capturing"])
def test_cache_grows_while_nothing_can_be_evicted(mode):
    first_growth, last_growth = run_workload(mode)
    assert last_growth > first_growth / 2
