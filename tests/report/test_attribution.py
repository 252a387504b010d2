"""Each finding is attributed to the code that caused it."""

import re
import shutil

import pytest
from paths import EMULATOR
from reporting import PROGRAMS, make_launcher_command, parse_records, run_process


def get_findings(steps, directory=None, **settings):
    log = parse_records(run_process(make_launcher_command(steps, **settings), cwd=directory).stderr)
    return [record for record in log if record["event"] == "finding"]


def get_counts(findings):
    return {record["site"].get("function"): record["count"] for record in findings}


def copy_plugins(directory, build_id):
    shutil.copy(PROGRAMS / f"libplugin-{build_id}.so", directory / "libstage.so")
    shutil.copy(PROGRAMS / f"libother-{build_id}.so", directory / "replacement.so")


@pytest.mark.parametrize("repair", ["off", "retile"])
def test_each_site_has_its_own_series(repair):
    findings = get_findings("fail=3 fail_elsewhere=40 fail=2", repair=repair)
    assert get_counts(findings) == {"fail_at_first_site": 5, "fail_at_second_site": 40}


@pytest.mark.parametrize("name", ["libnvinfer_plugin_yolo.so", "libnpp_helpers.so"])
def test_user_library_with_an_nvidia_prefix_is_user_code(name, tmp_path):
    plugin = shutil.copy(PROGRAMS / "libplugin-sha1.so", tmp_path / name)
    (finding,) = get_findings(f"load={plugin} call=launch_in_plugin", repair="retile")
    assert (finding["action"], finding["site"]["function"]) == ("retiled", "launch_in_plugin")


def test_nvidia_library_is_passed_over(tmp_path):
    plugin = shutil.copy(PROGRAMS / "libplugin-sha1.so", tmp_path / "libnvinfer_plugin.so.8")
    site = get_findings(f"load={plugin} call=launch_in_plugin")[0]["site"]
    assert (site["module"], site["through"]) == ("launcher", "libnvinfer_plugin.so.8")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_replaced_library_is_not_read(build_id, tmp_path):
    copy_plugins(tmp_path, build_id)
    steps = "load=./libstage.so replace=libstage.so call=launch_in_plugin"
    site = get_findings(steps, tmp_path)[0]["site"]
    notes = run_process(["readelf", "--notes", PROGRAMS / f"libplugin-{build_id}.so"]).stdout
    assert (site["module"], site.get("function"), site.get("file")) == ("libstage.so", None, None)
    assert site.get("build_id", "") == "".join(re.findall(r"Build ID: (\w+)", notes))


def test_reinstalled_library_with_the_same_build_id_is_read(tmp_path):
    for name in "libstage.so", "replacement.so":
        shutil.copy(PROGRAMS / "libplugin-sha1.so", tmp_path / name)
    steps = "load=./libstage.so replace=libstage.so call=launch_in_plugin"
    assert get_counts(get_findings(steps, tmp_path)) == {"launch_in_plugin": 1}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_library_loaded_at_a_reused_address_has_its_own_site(build_id, tmp_path):
    copy_plugins(tmp_path, build_id)
    steps = "load=./libstage.so call=launch_in_plugin unload"
    steps += " load=./replacement.so chdir=/ call=unrelated_function"
    counts = get_counts(get_findings(steps, tmp_path))
    assert counts == {"launch_in_plugin": 1, "unrelated_function": 1}


def get_plugin_site(path):
    site = get_findings(f"load={path} call=launch_in_plugin")[0]["site"]
    return site.get("function"), site.get("file"), site.get("line")


def test_line_is_found_in_large_debug_information():
    expected = get_plugin_site(PROGRAMS / "libplugin-sha1.so")
    assert expected[2] and get_plugin_site(PROGRAMS / "liblarge.so") == expected


@pytest.mark.skipif(bool(EMULATOR), reason="needs objcopy for this processor")
@pytest.mark.parametrize(
    ("name", "has_line"), [("libplugin-sha1.so", True), ("liblarge.so", False)]
)
@pytest.mark.parametrize("storage", ["zlib", "zlib-gnu", "separate"])
def test_compressed_or_separate_debug_information_is_read_only_if_small(
    name, has_line, storage, tmp_path
):
    plugin = shutil.copy(PROGRAMS / name, tmp_path)
    if storage == "separate":
        run_process(["objcopy", "--only-keep-debug", plugin, f"{plugin}.debug"])
        run_process(["objcopy", "--strip-debug", f"--add-gnu-debuglink={plugin}.debug", plugin])
    else:
        run_process(["objcopy", f"--compress-debug-sections={storage}", plugin])
    function, _, line = get_plugin_site(plugin)
    assert (function, line is not None) == ("launch_in_plugin", has_line)
