"""The locator agrees with nm and objdump on NVIDIA's static runtimes, stripped or not."""

import re
import struct
import subprocess
from dataclasses import dataclass

import pytest
from paths import BUILD, EMULATOR, make_command_line

PROGRAMS = BUILD / "tests/redirect"
BINUTILS = "aarch64-linux-gnu-" if EMULATOR else ""
LINK_MODES = ["O2", "lto", "no-pie", "plugin.so", *([] if EMULATOR else ["no-plt", "gold", "lld"])]
NVCC_PROGRAMS = [] if EMULATOR else sorted((BUILD / "testkernels").glob("static*-nvidia"))
REAL_PROGRAMS = [*(PROGRAMS / f"nvidia-{mode}" for mode in LINK_MODES), *NVCC_PROGRAMS]


@dataclass
class Located:
    method: str
    refusal: str
    entries: set
    sites: set


def run_binutil(tool, *arguments):
    return subprocess.check_output([BINUTILS + tool, *map(str, arguments)], text=True)


def locate_runtime(path, names=("cudaSetDevice",)):
    output = subprocess.check_output(
        make_command_line(PROGRAMS / "list_sites", path, *names), text=True
    )
    rows = [line.split(" ", 1) for line in output.splitlines()]
    entries, sites = ({text for k, text in rows if k == kind} for kind in ("entry", "site"))
    return Located(dict(rows).get("method"), dict(rows).get("refused"), entries, sites)


def read_entry_points(path):
    """cudaGetExportTable, which is private, is the only entry point without a name string."""
    pattern = r"(?m)^0*(\w+) [tT] ((?!cudaGetExportTable)(?:cuda[A-Z]|__cudaLaunchKernel)\w*)$"
    return {f"{address} {name}" for address, name in re.findall(pattern, run_binutil("nm", path))}


def disassemble_user_calls(path, names):
    """Returns the direct branches to `names` from functions that are not the runtime's."""
    sites = set()
    for function in run_binutil("objdump", "-d", "--no-show-raw-insn", path).split("\n\n"):
        if not re.match(
            r"\w+ <(libcudart_static_|__cudart|__cudaLaunchKernel|cuda[A-Z])", function
        ):
            branches = re.findall(r"(\w+):\t(?:addr32 )?(?:call|j\w+|bl?)\s+\w+ <(\w+)>", function)
            sites |= {f"{address} {name}" for address, name in branches if name in names}
    return sites


@pytest.mark.parametrize("path", REAL_PROGRAMS, ids=lambda path: path.name)
def test_finds_exactly_the_users_calls(path, tmp_path):
    entries = read_entry_points(path)
    names = {entry.split()[1] for entry in entries}
    sites = disassemble_user_calls(path, names)
    assert len(entries) > 350 and sites
    assert locate_runtime(path, names) == Located("symbols", None, entries, sites)
    for option in ("--strip-all", "--discard-all"):
        run_binutil("strip", option, path, "-o", tmp_path / "stripped")
        assert locate_runtime(tmp_path / "stripped", names) == Located(
            "strings", None, entries, sites
        )


def test_wrappers_that_name_themselves_are_not_a_runtime(tmp_path):
    names = [entry.split()[1] for entry in read_entry_points(PROGRAMS / "nvidia-O2")]
    source = "int puts(const char *); static int begin(void) { return 0; }\n"
    source += "".join(
        f'int {name}(void) {{ return begin() + puts("{name}"); }}\n' for name in names
    )
    argv = [f"{BINUTILS}gcc", "-xc", "-", "-shared", "-fPIC", "-o", tmp_path / "wrappers.so"]
    subprocess.run(argv, input=source, text=True, check=True)
    assert "not identified" in locate_runtime(tmp_path / "wrappers.so").refusal


@pytest.mark.parametrize(("excess", "is_refused"), [(-(1 << 20), False), (1, True)])
def test_size_limit(excess, is_refused, tmp_path):
    """Moves .init into a hole at the end of the file, and enlarges it."""
    image = bytearray((PROGRAMS / "nvidia-O2").read_bytes())
    sections = run_binutil("readelf", "-SW", PROGRAMS / "nvidia-O2")
    index = int(re.search(r"(\d+)\] \.init ", sections)[1])
    (table_offset,) = struct.unpack_from("<Q", image, 0x28)
    size = (128 << 20) + excess
    struct.pack_into("<QQQ", image, table_offset + 64 * index + 16, 1 << 32, len(image), size)
    with (tmp_path / "large").open("wb") as file:
        file.write(image)
        file.truncate(len(image) + size)
    located = locate_runtime(tmp_path / "large")
    assert (located.refusal, len(located.sites)) == (
        ("it has more than 128 MiB of host code", 0) if is_refused else (None, 1)
    )
