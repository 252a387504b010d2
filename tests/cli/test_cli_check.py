"""`check` and `devices`, and the input that every command shares."""

import subprocess

import pytest
from command_runner import get_json_output, get_usage_error, run_command
from paths import BUILD, COMMAND, make_command_line


def get_check_arguments(*options, device="xavier", grid=1, block=32):
    return ("check", "--device", device, "--grid", grid, "--block", block, *options)


def test_occupancy_and_registers_equal_the_toolkits():
    argv = make_command_line(BUILD / "tests/cli/occupancy_oracle")
    done = subprocess.run(argv, capture_output=True, text=True, timeout=300, check=False)
    if done.returncode == 77:
        pytest.skip(done.stdout)
    assert done.returncode == 0, done.stdout
    assert int(done.stdout) > 5_000_000


def test_illegal_launch_as_text():
    assert run_command(*get_check_arguments(block="64x64"), status=1).stdout == (
        "illegal[block-threads]: <<<(1,1,1), (64,64,1), 0>>> on Jetson AGX Xavier (sm_72)\n"
        "  cause      64 x 64 = 4096 threads per block; the limit is 1024\n"
        "  fix        use block (32,32,1) with grid (2,2,1)\n"
    )


def test_legal_launch_says_what_was_not_checked():
    text = run_command(*get_check_arguments(device="nano", block=1024)).stdout
    assert text.startswith("legal: ")
    assert "allows 32 a thread; give --registers" in text


def test_every_violation_is_listed():
    verdict = get_json_output(
        *get_check_arguments("--registers", 64, device="nano", grid="1x70000", block=2048), status=1
    )
    assert (verdict["legal"], verdict["rule"]) == (False, "block-dim")
    assert [list(v.values()) for v in verdict["violations"]] == [
        ["block-dim", "x", 2048, 1024],
        ["block-threads", 2048, 1024],
        ["grid-dim", "y", 70000, 65535],
        ["registers", 131072, 32768],
    ]


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        (get_check_arguments(grid=0), "zero-dim"),
        (get_check_arguments(grid=-5), "grid-dim"),
        (get_check_arguments("--launch-bounds", 31), "launch-bounds"),
        (get_check_arguments("--registers", 40, device="tx2", block=768), None),
        (get_check_arguments("--registers", 41, device="tx2", block=768), "registers"),
        (get_check_arguments("--shared", "48K"), None),
        (get_check_arguments("--shared", "48K", "--static-shared", 1), "shared-opt-in"),
        (get_check_arguments("--shared", "96K", "--opt-in", "96 KiB"), None),
        (get_check_arguments("--shared", "96K", "--opt-in", "97K"), "shared-opt-in"),
        (get_check_arguments("--shared", "96.5K", "--opt-in", "96K"), "shared-limit"),
        (get_check_arguments("--cooperative", grid=257), "cooperative"),
        (get_check_arguments("--cluster", 2, device="h100", grid=3), "cluster"),
    ],
)
def test_options_reach_the_rules(arguments, rule):
    assert get_json_output(*arguments, status=1 if rule else 0).get("rule") == rule


@pytest.mark.parametrize(
    "text",
    ["64x16", "64,16", "(64, 16, 1)", "64X16", " 64 x 16\r", "64×16", "64*16", "64 16", "[64,16]"]
    + ["dim3(64, 16)", "{64, 16, 1}", "'64x16'"],
)
def test_sizes_as_people_type_them(text):
    assert get_json_output(*get_check_arguments(block=text))["block"] == [64, 16, 1]


@pytest.mark.parametrize(
    ("text", "size"), [("48K", 49152), ("1.5k", 1536), ("1_000", 1000), ("1'000", 1000)]
)
def test_units_and_digit_groups(text, size):
    assert get_json_output(*get_check_arguments(grid=text))["grid"] == [size, 1, 1]


@pytest.mark.parametrize(
    "text", ["", "x", "64x", "1,2,3,4", "1,000,000", "1.024", "1e6", "(64", "six", "9" * 5000]
)
def test_bad_size_is_named(text):
    assert "--grid" in get_usage_error(*get_check_arguments(grid=text))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (get_check_arguments(grid=2**32 + 3), "would keep 3"),
        (get_check_arguments("--registers", 256), "the maximum is 255"),
        (get_check_arguments("--shared", "-1"), "from 0 up"),
        (get_check_arguments("--format", "xml"), "text|json"),
        (get_check_arguments("--regsiters", 1), "did you mean --registers?"),
        (get_check_arguments("--shared"), "--shared needs a value"),
        (get_check_arguments("--cooperative=1"), "takes no value"),
        (get_check_arguments("64"), 'unexpected argument "64"'),
        (get_check_arguments(device="\x1b[2J"), "\\x1b[2J"),
        (("check", "--grid", 1, "--block", 1), "--device is missing"),
        (("chekc",), "did you mean check?"),
        (("./app",), "cudaguard run -- ./app"),
        (("inspect",), "usage: cudaguard inspect FILE"),
        (("devices", "xaver"), "did you mean jetson-agx-xavier, jetson-xavier-nx?"),
        (("devices", "radeon 9700"), "choose from jetson-nano, "),
    ],
)
def test_bad_usage_is_one_line(arguments, expected):
    assert expected in get_usage_error(*arguments)


@pytest.mark.parametrize(
    ("profile", "names"),
    [
        ("jetson-agx-xavier", ["xavier", "Jetson AGX Xavier", "sm_72", "7.2", " XAVIER\r"]),
        ("jetson-nano", ["nano", "NVIDIA Jetson Nano Developer Kit", "compute_53"]),
        ("jetson-tx2", ["NVIDIA Tegra X2", "tx2_nx"]),
        ("jetson-orin-nx", ["Orin NX 16GB", "orinnx"]),
        ("jetson-orin-nano-4gb", ["Orin Nano 4 GB"]),
        ("jetson-t5000", ["thor", "sm_110"]),
        ("rtx-40", ["NVIDIA GeForce RTX 4070 Ti", "sm89"]),
        ("h100", ["NVIDIA H100 80GB HBM3", "sm_90a"]),
    ],
)
def test_device_names_have_aliases(profile, names):
    assert {get_json_output("devices", name)["id"] for name in names} == {profile}


def test_every_profile_is_found_by_its_id_and_name():
    profiles = get_json_output("devices", "--profiles")["profiles"]
    assert {p["sm"] for p in profiles} == {53, 62, 72, 75, 80, 86, 87, 89, 90, 100, 110, 120}
    for profile in profiles:
        assert get_json_output("devices", profile["id"]) == profile
        assert get_json_output("devices", *profile["name"].split()) == profile


def test_limits_read_as_in_device_query():
    text = " ".join(run_command("devices", "nano").stdout.split())
    assert "Total number of registers available per block: 32768" in text
    assert "Max dimension size of a thread block (x,y,z): (1024, 1024, 64)" in text


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        argv = make_command_line(COMMAND, "devices", "--profiles")
        done = subprocess.run(argv, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert "No space left" in done.stderr
