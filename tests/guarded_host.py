"""A CUDA program for the tests of the command, run on the simulator."""

import subprocess

from paths import BUILD, LIBRARY, make_command_line

HOST = BUILD / "tests/cli/host"
SIMULATOR = {"LD_LIBRARY_PATH": str(BUILD / "sim")}


def get_host_argv(*steps, program=HOST, **settings):
    """`settings` are CUDAGUARD_* variables, in lower case and without the prefix."""
    env = {f"CUDAGUARD_{name.upper()}": value for name, value in settings.items()}
    return make_command_line(program, *steps, env=env | SIMULATOR | {"LD_PRELOAD": LIBRARY})


def run_host(*steps, **options):
    """Returns the host's stderr."""
    argv = get_host_argv(*steps, **options)
    return subprocess.run(argv, capture_output=True, text=True, timeout=60, check=False).stderr


# Python source that defines launch_kernels(count, side), which launches blocks of side x side.
PYTHON_PRELUDE = f"""import ctypes
launch_kernels = ctypes.CDLL({str(BUILD / "tests/cli/libhost.so")!r}).launch_kernels
"""
