"""Each launch rule, at its limit and one past it."""

import pytest
from guarding import (
    CLEAN,
    DRIVERS,
    INTERCEPTION_TARGETS,
    RUNTIMES,
    SIMULATED,
    SIMULATED_DRIVER,
    parametrize_targets,
)

# rule, the launch at the limit, the one past it, its value, the limit
SHAPES = [
    ("zero-dim", "grid=1", "grid=0", 0, 1),
    ("zero-dim", "block=4,1", "block=4,0", 0, 1),
    ("block-dim", "block=1024", "block=1025", 1025, 1024),
    ("block-dim", "block=1,1024", "block=1,1025", 1025, 1024),
    ("block-dim", "block=1,1,64", "block=1,1,65", 65, 64),
    ("block-threads", "block=32,32", "block=41,25", 1025, 1024),
    ("grid-dim", "grid=1,65535", "grid=1,65536", 65536, 65535),
    ("grid-dim", "grid=1,1,65535", "grid=1,1,65536", 65536, 65535),
    ("grid-dim", "grid=65536", "grid=2147483648", 2**31, 2**31 - 1),
]


def check_limit(target, rule, legal, illegal):
    """Returns the finding, and its first violation."""
    run = target.run_and_compare(f"{legal} launch {illegal} launch")
    good, bad = run.parse_lines("launch")
    assert (good, run.finding["rule"], run.totals) == (CLEAN, rule, (2, 1, 0))
    assert run.finding["error_code"] == bad["error"] != 0
    assert (run.finding["level"], run.finding["action"]) == ("error", "failed")
    assert run.finding["fix"] and run.finding["error_text"]
    return run.finding, run.finding["violations"][0]


@parametrize_targets(RUNTIMES + DRIVERS)
@pytest.mark.parametrize(("rule", "legal", "illegal", "value", "limit"), SHAPES)
def test_shape(target, rule, legal, illegal, value, limit):
    finding, violation = check_limit(target, rule, f"kernel=strided {legal}", illegal)
    assert (violation["value"], violation["limit"]) == (value, limit)
    assert finding["kernel"] == "strided(unsigned int*, job)"
    assert finding["error_code"] == target.shape_error
    assert "testkernels/" in finding["site"]["file"]


@parametrize_targets(RUNTIMES + DRIVERS)
def test_launch_bounds(target):
    _, violation = check_limit(target, "launch-bounds", "kernel=bounded block=192", "block=193")
    assert (violation["value"], violation["limit"]) == (193, 192)


@parametrize_targets(DRIVERS)
def test_required_block_is_read_from_the_ptx(target, tmp_path):
    header = ".version 6.4\n.target sm_53\n.address_size 64\n"
    (tmp_path / "k.ptx").write_text(header + ".visible .entry k() .reqntid 32, 4, 1 { ret; }")
    script = f"image={tmp_path}/k.ptx load block=32,4 named=k block=64,2 named=k"
    finding = target.run_and_compare(script, repair="retile").finding
    assert (finding["rule"], "(32,4,1)" in finding["fix"]) == ("launch-bounds", True)


@parametrize_targets(RUNTIMES)
def test_registers(target):
    limits = target.get_limits("kernel=high_register_kernel")
    maximum = limits["threads"]
    finding, _ = check_limit(
        target, "registers", f"kernel=high_register_kernel block={maximum}", f"block={maximum + 1}"
    )
    assert f"{limits['registers']} registers" in finding["cause"]
    assert f"enough for {maximum} threads" in finding["cause"]


@parametrize_targets(RUNTIMES)
def test_shared_memory(target):
    maximum = target.get_limits()["opt_in"]
    start = f"kernel=staged block=64 opt_in={maximum} shared={maximum}"
    _, violation = check_limit(target, "shared-limit", start, f"shared={maximum + 1}")
    assert (violation["value"], violation["limit"]) == (maximum + 1, maximum)
    if maximum > 49152:
        start = "kernel=staged block=64 shared=49152"
        finding, _ = check_limit(target, "shared-opt-in", start, "shared=49153")
        assert "MaxDynamicSharedMemorySize" in finding["fix"]


@parametrize_targets(RUNTIMES, "11", "12", "13")
def test_cooperative(target):
    maximum = target.get_limits("kernel=nothing block=1024")["resident"]
    start = f"kernel=nothing via=cooperative block=1024 grid={maximum}"
    _, violation = check_limit(target, "cooperative", start, f"grid={maximum + 1}")
    assert (violation["value"], violation["limit"]) == (maximum + 1, maximum)


@parametrize_targets(RUNTIMES + DRIVERS, "13", "driver")
@pytest.mark.parametrize("illegal", ["grid=9", "grid=9 cluster=9"])
def test_cluster(target, illegal):
    finding, _ = check_limit(target, "cluster", "kernel=ids via=ex grid=8 cluster=8", illegal)
    assert finding["cluster"][0] in (8, 9)


@pytest.mark.parametrize(
    ("mode", "rule", "limit"),
    [
        (1, "shared-opt-in", 48 << 10),
        (2, "shared-limit", 227 << 10),
        (3, "shared-limit", 256 << 10),
    ],
)
def test_shared_memory_mode_sets_the_limit(mode, rule, limit):
    legal = f"kernel=ids via=ex shared_mode={mode} shared={limit}"
    _, violation = check_limit(SIMULATED_DRIVER, rule, legal, f"shared={limit + 1}")
    assert (violation["value"], violation["limit"]) == (limit + 1, limit)


@pytest.mark.parametrize("size", [49 << 10, 300 << 10])
@pytest.mark.parametrize("repair", ["off", "retile"])
def test_portable_mode_is_not_fixed_by_the_opt_in(size, repair):
    script = f"kernel=ids via=ex shared_mode=1 shared={size} launch"
    finding = SIMULATED_DRIVER.run_and_compare(script, repair=repair).finding
    assert "cudaSharedMemoryModeAllowNonPortable" in finding["fix"]
    assert "cudaFuncSetAttribute" not in finding["fix"] and "retile" not in finding["fix"]
    assert "rejected the repaired launch" not in finding.get("refusal", "")


@parametrize_targets([*SIMULATED.values(), SIMULATED_DRIVER], "13", "driver")
@pytest.mark.parametrize("before", ["", "launch", "launch launch", "via=ex launch"])
@pytest.mark.parametrize("markers", [0, 1])
def test_driver_log_belongs_to_the_failed_launch(target, before, markers):
    script = f"kernel=ids {before} shared=300000 launch shared=0 launch block=2000 launch"
    logged, silent = target.run(script, markers=markers).findings
    assert logged["driver_log"] == "Too much dynamic shared memory"
    assert "driver_log" not in silent


def test_driver_log_of_another_call_is_not_given_to_a_launch():
    script = f"kernel=ids launch launch allocate={1 << 60} block=2000 launch"
    allocation, launch = SIMULATED["static13"].run(script).findings
    assert "driver_log" in allocation and "driver_log" not in launch


@parametrize_targets(RUNTIMES, "10", "11", "12", "shared13")
def test_shared_truncated(target):
    run = target.run_and_compare(f"start kernel=staged shared={2**32 + 16} launch")
    assert (run["launch"], run.totals) == (CLEAN, (1, 0, 0))
    assert (run.finding["rule"], run.finding["level"]) == ("shared-truncated", "warning")
    assert run.finding["kernel"].startswith("staged(")


@parametrize_targets(SIMULATED.values())
def test_unexplained(target):
    finding = (
        target.derive(CUDASIM_LAUNCH_ERROR=801).run_and_compare("kernel=ids block=8 launch").finding
    )
    assert (finding["rule"], finding["error_code"]) == ("unexplained", 801)
    assert not finding.get("violations") and "1024" in finding["cause"]


@parametrize_targets(INTERCEPTION_TARGETS)
def test_every_broken_rule_is_listed(target):
    finding = target.run("kernel=ids grid=1,70000 block=2000,2 checks=0 start launch").finding
    assert [v["rule"] for v in finding["violations"]] == ["block-dim", "block-threads", "grid-dim"]


@parametrize_targets(INTERCEPTION_TARGETS)
@pytest.mark.parametrize(
    ("shape", "hint"),
    [
        ("block=64,64", "block (32,32,1) with grid (2,2,1)"),
        ("grid=256 block=4096", "swap"),
        ("grid=4294967295", "-1"),
    ],
)
def test_fix_is_concrete(target, shape, hint):
    finding = target.run(f"start checks=0 kernel=ids {shape} launch").finding
    assert hint in finding["cause"] + finding["fix"]


@parametrize_targets(SIMULATED.values(), "static12", "shared12", "13")
def test_limits_are_those_of_the_launchs_own_gpu(target):
    script = "kernel=staged shared=120000 device=0 opt_in=120000 launch device=1 launch"
    run = target.derive(CUDASIM_DEVICES="h100,jetson-agx-xavier").run_and_compare(script)
    assert run.parse_lines("launch")[0] == CLEAN
    assert (run.finding["device"]["index"], run.finding["violations"][0]["limit"]) == (1, 98304)


@parametrize_targets(RUNTIMES)
def test_launch_as_the_first_cuda_call(target):
    run = target.run_and_compare("kernel=ids checks=0 block=64,64 launch")
    assert (run.finding["rule"], run.finding["kernel"]) == (
        "block-threads",
        "ids(unsigned int*, job)",
    )
