"""Runs the programs of testkernels/ under the library, on the simulator and on any GPU."""

import functools
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from paths import BUILD, EMULATOR, LIBRARY, make_command_line, make_native_command_line

PROGRAMS = BUILD / "testkernels"
SIM = BUILD / "sim"
CLEAN = {"error": 0, "sync": 0, "wrong": 0}
INHERITED_ENV = {
    k: v for k, v in os.environ.items() if not k.startswith(("CUDAGUARD_", "CUDASIM_"))
}


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    records: list

    def parse_lines(self, prefix):
        """The `name=number` pairs of each line of stdout that starts with `prefix`."""
        lines = [line.split() for line in self.stdout.splitlines()]
        pairs = [dict(p.split("=") for p in line[1:]) for line in lines if line[:1] == [prefix]]
        return [{k: int(v) if v.isdigit() else v for k, v in line.items()} for line in pairs]

    def __getitem__(self, prefix):
        assert self.parse_lines(prefix), (self.stdout, self.findings)
        return self.parse_lines(prefix)[-1]

    @property
    def findings(self):
        """The first record of each series."""
        return [r for r in self.records if r["event"] == "finding" and r["count"] == 1]

    @property
    def rules(self):
        return [finding["rule"] for finding in self.findings]

    @property
    def finding(self):
        assert len(self.findings) == 1, (self.stdout, self.findings)
        return self.findings[0]

    @property
    def totals(self):
        (summary,) = [r for r in self.records if r["event"] == "summary"]
        return summary["launches"], summary["failed"], summary["repaired"]


@dataclass(frozen=True)
class Target:
    """A program, and the driver and device that it runs on."""

    name: str
    program: str
    runtime: int  # the major release; 0 for a program that uses the driver
    env: dict = field(default_factory=dict, compare=False)
    start: str = ""  # commands prepended to each script
    # Without the library, it prints the same on any processor, so those runs need no emulator.
    is_portable: bool = False

    @property
    def is_simulated(self):
        return "CUDASIM_DEVICES" in self.env

    @property
    def shape_error(self):
        return 9 if 0 < self.runtime < 13 else 1

    def derive(self, program=None, start=None, **env):
        start = self.start if start is None else start
        return replace(
            self,
            program=program or self.program,
            start=start,
            env=self.env | env,
            is_portable=False,
        )

    def run(self, script, guarded=True, status=0, **settings):
        """`settings` are CUDAGUARD_* variables. `status` None accepts any exit status."""
        with tempfile.TemporaryDirectory() as log_directory:
            log = Path(log_directory, "log.jsonl")
            settings = {"log": log, "format": "json"} | settings
            env = {f"CUDAGUARD_{name.upper()}": value for name, value in settings.items()}
            env |= {"LD_PRELOAD": LIBRARY} if guarded else {}
            commands = f"{self.start} {script}".split()
            is_native = self.is_portable and not guarded
            make_argv = make_native_command_line if is_native else make_command_line
            argv = make_argv(PROGRAMS / self.program, *commands, env=env | self.env)
            process = subprocess.run(
                argv, env=INHERITED_ENV, capture_output=True, text=True, timeout=300
            )
            lines = log.read_text().splitlines() if log.exists() else []
        assert status in (None, process.returncode), (
            process.returncode,
            process.stdout,
            process.stderr,
            lines,
        )
        return Run(
            process.returncode, process.stdout, process.stderr, [json.loads(x) for x in lines]
        )

    def run_and_compare(self, script, **settings):
        """Runs `script`, and asserts that stdout is the same without the library."""
        run = self.run(script, **settings)
        assert run.stdout == self.run(script, guarded=False).stdout
        return run

    @functools.cache  # noqa: B019 - targets live as long as the run
    def get_limits(self, commands=""):
        return self.run(f"{commands} limits", guarded=False)["limits"]


def make_simulator_env(devices, *library_directories):
    path = ":".join(map(str, [*library_directories, SIM, SIM / "cupti"]))
    return {"LD_LIBRARY_PATH": path, "CUDASIM_DEVICES": devices}


# Each runtime is paired with the board that it ships on.
BOARDS = {
    10: make_simulator_env("jetson-nano", SIM / "driver-10.2"),
    11: make_simulator_env("jetson-agx-xavier"),
    12: make_simulator_env("jetson-agx-orin"),
    13: make_simulator_env("h100"),
}
SIMULATED = {
    f"{linking}{major}": Target(
        f"sim-{linking}{major}", f"{linking}{major}", major, env, is_portable=True
    )
    for major, env in BOARDS.items()
    for linking in ("static", "shared")
}
# A static runtime's calls are redirected by default, so this target covers the CUPTI fallback.
THROUGH_CUPTI = {"CUDAGUARD_REDIRECT": "off"}
SIMULATED["cupti12"] = Target(
    "sim-cupti12", "static12", 12, BOARDS[12] | THROUGH_CUPTI, is_portable=True
)
LOAD_KERNELS = f"find=linked device=0 image={PROGRAMS}/kernels.fatbin load"
SIMULATED_DRIVER = Target("sim-driver", "driver", 0, BOARDS[13], LOAD_KERNELS, is_portable=True)


def has_gpu(target):
    if EMULATOR or not (PROGRAMS / target.program).exists():
        return False
    return "devices error=0" in target.run("devices", guarded=False, status=None).stdout


# Older shared runtimes, and their CUPTI, are included if the loader finds them.
CANDIDATES = [Target("gpu-static13", "static-nvidia", 13)]
CANDIDATES += [Target("gpu-static12", "static12-nvidia", 12)]
CANDIDATES += [Target("gpu-cupti12", "static12-nvidia", 12, THROUGH_CUPTI)]
CANDIDATES += [Target(f"gpu-shared{major}", f"shared{major}", major) for major in BOARDS]
ON_GPU = [*filter(has_gpu, CANDIDATES)] if has_gpu(CANDIDATES[0]) else []

RUNTIMES = [*SIMULATED.values(), *ON_GPU]
DRIVERS = [SIMULATED_DRIVER, *[Target("gpu-driver", "driver", 0, {}, LOAD_KERNELS)] * bool(ON_GPU)]
# One target for each interception method.
INTERCEPTION_TARGETS = [
    t for t in RUNTIMES if t.name.endswith(("static13", "shared11", "static12", "cupti12"))
]


def parametrize_targets(targets, *suffixes):
    selected = [t for t in targets if t.name.endswith(suffixes or "")]
    return pytest.mark.parametrize("target", selected, ids=lambda target: target.name)
