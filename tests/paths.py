"""Where the sources and the built programs are, and how to start the latter."""

import os
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BUILD", ROOT / "build")).resolve()
LIBRARY = Path(os.environ.get("LIBRARY", BUILD / "libcudaguard.so"))
COMMAND = BUILD / "cudaguard"
# Starts programs built for another processor, such as "qemu-aarch64 -L /usr/aarch64-linux-gnu".
EMULATOR = shlex.split(os.environ.get("EMULATOR", ""))
# With an emulator, the same programs built for this processor.
NATIVE_BUILD = Path(os.environ.get("NATIVE_BUILD", BUILD)).resolve()


def make_native_command_line(program, *arguments, env):
    """The argv that runs the native build of a program, with the native build's files."""
    settings = [f"{name}={value}" for name, value in env.items()]
    argv = ["env", *settings, program, *arguments]
    return [str(word).replace(str(BUILD), str(NATIVE_BUILD)) for word in argv]


def make_command_line(program, *arguments, env=None):
    """The argv that runs a built program with `env` added for it alone, not for the emulator."""
    settings = [f"{name}={value}" for name, value in (env or {}).items()]
    if not EMULATOR:
        return ["env", *settings, str(program), *map(str, arguments)]
    # qemu's -E splits at commas, so only the loader's variables go that way.
    loader = [word for s in settings if s.startswith("LD_") for word in ("-E", s)]
    others = [s for s in settings if not s.startswith("LD_")]
    return ["env", *others, *EMULATOR, *loader, str(program), *map(str, arguments)]
