"""On a real GPU: the rules, and `check`, against what the driver accepts."""

import json
import os
import random
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from command_runner import get_json_output
from paths import BUILD, make_command_line

LAUNCHES = 12000
NO_CLUSTER = (0, 0, 0)


class Kernel(NamedTuple):
    live_values: int = 0
    static_shared: int = 0
    bounds: int = 0
    directive: str = ""  # a limit that `check` has no option for


class Launch(NamedTuple):
    kernel: str
    grid: tuple
    block: tuple
    cluster: tuple = NO_CLUSTER
    shared: int = 0
    cooperative: bool = False
    opt_in: int = -1


def define_kernels(gpu):
    kernels = [Kernel(values) for values in (0, 30, 40, 58, 66, 76, 100, 124, 160, 240)]
    kernels += [Kernel(0, 4), Kernel(0, 10000), Kernel(90, 48 * 1024), Kernel(bounds=100)]
    kernels += [Kernel(150, 256, 256), Kernel(directive=".reqntid 32, 4, 1")]
    if gpu["cluster_launch"]:
        kernels += [Kernel(directive=".explicitcluster .reqnctapercluster 2, 1, 1")]
    return {f"kernel{i}": kernel for i, kernel in enumerate(kernels)}


def generate_ptx(name, kernel):
    """It returns at once for the null pointer that it gets; the rest is there to use resources."""
    values = range(kernel.live_values)
    body = [f"ld.volatile.global.u32 %r{i}, [%p+{4 * i}];" for i in values]
    body += [f"st.volatile.global.u32 [%p+{4 * i}], %r{i};" for i in values]
    if kernel.static_shared:
        body += [f".shared .align 4 .b8 tile[{kernel.static_shared}];"]
        body += ["st.volatile.shared.u32 [tile], 1;"]
    bounds = f".maxntid {kernel.bounds}, 1, 1" if kernel.bounds else ""
    return f""".visible .entry {name}(.param .u64 p) {bounds} {kernel.directive} {{
        .reg .b32 %r<256>; .reg .b64 %p; .reg .pred %null;
        ld.param.u64 %p, [p]; setp.eq.u64 %null, %p, 0; @%null ret;
        {" ".join(body)} ret; }}\n"""


def choose_near(rng, *limits):
    return max(rng.choice(limits) + rng.choice((-1, 0, 0, 1)), 0)


def make_random_block(rng):
    threads = choose_near(rng, 32, 100, 128, 256, 384, 512, 640, 768, 896, 1024)
    y, z = rng.choice((1, 1, 2, 4, 7, 32)), rng.choice((1, 1, 1, 1, 2))
    usual = [max(threads // (y * z), 1), y, z]
    rare = [[1, threads, 1], [2, 2, choose_near(rng, 64)], [32, 4, 1], [rng.randrange(2), 8, 1]]
    rare += [[41, 25, 1], [choose_near(rng, 32), 32, 1]]
    return rng.choice(rare) if rng.random() < 0.2 else usual


def make_random_grid(rng):
    """One long axis at most, so that a legal grid ends soon."""
    grid = [rng.choice((1, 2, 2, 4, 8)), rng.choice((1, 1, 2)), 1]
    if rng.random() < 0.25:
        grid[rng.randrange(3)] = rng.choice((0, 65534, 65535, 65535, 65536, 2**31, 2**32 - 1))
    return grid


def make_random_launch(rng, gpu, kernels):
    name = rng.choice(list(kernels))
    static = kernels[name].static_shared
    default, most = gpu["shared_per_block"] - static, gpu["shared_opt_in"] - static
    opt_in = rng.choice((-1, -1, most, rng.randint(0, most)))
    shared = rng.choice(
        (0, 0, rng.randrange(20000), choose_near(rng, default, most, max(opt_in, 0)))
    )
    launch = Launch(
        name, make_random_grid(rng), make_random_block(rng), shared=shared, opt_in=opt_in
    )
    kind = rng.random()
    if kind < 0.2 and not kernels[name].directive:
        blocks = choose_near(
            rng, gpu["multiprocessors"] * rng.choice((1, 1, 2, 2, 3, 4, 6, 8, 16, 32))
        )
        return launch._replace(grid=(blocks, 1, 1), cooperative=True)
    if kind > 0.85 and gpu["cluster_launch"]:
        cluster = (rng.choice((1, 2, 2, 3, 4, 8, 9)), rng.choice((1, 1, 2)), 1)
        grid = [size * rng.choice((1, 2, 5)) + (rng.random() < 0.1) for size in cluster]
        return launch._replace(grid=grid, cluster=cluster)
    return launch


def format_request(launch):
    numbers = (*launch.grid, *launch.block, *launch.cluster, launch.shared, int(launch.cooperative))
    return " ".join(map(str, (launch.kernel, *numbers, launch.opt_in)))


def get_check_options(launch, kernel, registers):
    options = ["--grid", launch.grid, "--block", launch.block, "--shared", launch.shared]
    options += ["--registers", registers, "--static-shared", kernel.static_shared]
    options += ["--launch-bounds", kernel.bounds] + ["--cooperative"] * launch.cooperative
    options += ["--cluster", launch.cluster] * (launch.cluster != NO_CLUSTER)
    return options + ["--opt-in", launch.opt_in] * (launch.opt_in >= 0)


@pytest.fixture(scope="module")
def gpu():
    listing = get_json_output("devices")
    if not listing["gpus"]:
        pytest.skip(listing["why_no_gpus"])
    return listing["gpus"][0]


@pytest.fixture(scope="module")
def profile(gpu):
    same = [p for p in get_json_output("devices", "--profiles")["profiles"] if p["sm"] == gpu["sm"]]
    if not same:
        pytest.skip(f"no profile is of sm_{gpu['sm']}")
    return min(same, key=lambda p: abs(p["multiprocessors"] - gpu["multiprocessors"]))


@pytest.fixture(scope="module")
def results(gpu, tmp_path_factory):
    """For each launch: it, its kernel, the driver's error, the library's rule, the registers."""
    rng, kernels = random.Random(6), define_kernels(gpu)
    launches = [make_random_launch(rng, gpu, kernels) for _ in range(LAUNCHES)]
    module = tmp_path_factory.mktemp("driver") / "kernels.ptx"
    version, target = ("7.8", "sm_90") if gpu["cluster_launch"] else ("6.5", "sm_50")
    header = f".version {version}\n.target {target}\n.address_size 64\n"
    module.write_text(header + "".join(generate_ptx(*item) for item in kernels.items()))
    argv = make_command_line(BUILD / "tests/cli/launch_each", module)
    requests = "\n".join(map(format_request, launches))
    lines = subprocess.check_output(argv, input=requests, text=True, timeout=300).splitlines()
    return [
        (x, kernels[x.kernel], *json.loads(line)) for x, line in zip(launches, lines, strict=True)
    ]


def test_profile_has_the_limits_of_the_gpu(gpu, profile):
    differing = {key for key in gpu if gpu[key] != profile.get(key)}
    assert differing <= {"id", "name", "multiprocessors", "newest_cuda"}


def test_rules_agree_with_the_driver(gpu, results):
    mismatches = [o for o in results if bool(o[2]) != bool(o[3])]
    assert not mismatches, "\n".join(map(str, [len(mismatches), *mismatches[:20]]))
    rules = Counter(rule for *_, rule, _ in results)
    print(rules)
    assert rules[""] > LAUNCHES / 4
    assert len(rules) == 10 + gpu["cluster_launch"]


def test_check_agrees_with_the_driver(gpu, profile, results):
    def is_mismatch(result):
        launch, kernel, error, _, registers = result
        # Naming the GPU starts the driver each time, so only where the profile differs.
        matches_profile = (
            not launch.cooperative or profile["multiprocessors"] == gpu["multiprocessors"]
        )
        options = get_check_options(launch, kernel, registers)
        verdict = get_json_output(
            "check", "--device", profile["id"] if matches_profile else "gpu0", *options, status=None
        )
        return verdict["legal"] == bool(error)

    describable = [o for o in results if not o[1].directive][:10000]
    assert len(describable) == 10000
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        mismatches = [
            o for o, bad in zip(describable, pool.map(is_mismatch, describable), strict=True) if bad
        ]
    assert not mismatches, "\n".join(map(str, [len(mismatches), *mismatches[:20]]))
