"""Runs nvcc, ptxas and cuobjdump, and keeps their results in build/tool-cache.

Each build of the project is tested on the same sources, so CI would repeat most of these commands.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from paths import ROOT

CACHE = ROOT / "build/tool-cache"
INCLUDABLE = sorted(p for p in (ROOT / "tests").rglob("*") if p.suffix in (".h", ".cuh", ".cu"))
INCLUDABLE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in INCLUDABLE)).hexdigest()


def hash_file(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_entry(program, arguments):
    executable = Path(shutil.which(program)).resolve()
    key = [
        executable,
        executable.stat().st_mtime_ns,
        os.environ.get("NVCC_CCBIN"),
        INCLUDABLE_DIGEST,
    ]
    key += [(a.suffix, hash_file(a)) if isinstance(a, Path) else a for a in arguments]
    return CACHE / hashlib.sha256(repr(key).encode()).hexdigest()


def store_result(entry, argv, output):
    argv = [*argv, *(["-o", output] if output else [])]
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, f"{' '.join(map(str, argv))}\n{done.stdout}"
    if output:
        shutil.copyfile(output, entry / "output")
    (entry / "log.partial").write_text(done.stdout)
    (entry / "log.partial").rename(entry / "log")  # the entry is now complete


def run_tool(program, *arguments, output=None):
    """Asserts that the command succeeds, and returns its stdout and stderr as one text.

    Input files must be Path objects, and may include only files of tests/ and of the toolkit.
    `output` is passed with -o.
    """
    entry = get_entry(program, arguments)
    entry.mkdir(parents=True, exist_ok=True)
    with open(entry / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the workers tend to need the same result at once
        if not (entry / "log").exists():
            store_result(entry, [program, *arguments], output)
    if output:
        shutil.copyfile(entry / "output", output)
    return (entry / "log").read_text()
