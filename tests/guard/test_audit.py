"""CUDAGUARD_AUDIT: each rule on its bugs, and on the correct programs that resemble them."""

import re

import pytest
from auditing import SIMULATOR, assert_correct, each_target, run_script
from guarding import BOARDS, Target
from paths import LIBRARY
from ptxas import assemble_ptx

# b0 is the input and b1 the output, of 1,024 floats each.
ALLOCATE = "allocate b0 4096 device; allocate b1 4096 device"
SETUP = f"{ALLOCATE}; upload b0 4096 -"
SCALE = "launch scale 4 256 0 b1 b0 1024 2"
DOWNLOAD = "download b1 4096 -"
STREAMS = "stream 2 nonblocking; stream 3 nonblocking"
SCALE_IN_2 = "launch scale 4 256 2 b1 b0 1024 2"
FORK = "capture 2; record 2 0; wait 3 0"
JOIN = "record 3 1; wait 2 1; instantiate 2; graph 2"
IMAGE = "allocate b0 160 pitched 8; allocate b1 160 pitched 8"
SELECT = f"{SETUP}; allocate b2 4 device; clear b2 4 -"


def setup_memory(kind):
    return f"allocate b0 4096 {kind}; allocate b1 4096 {kind}; write b0 4096"


def expect_finding(
    rule, script, site, kernel, cause, argument=None, level="error", needs_ptx=False
):
    """`site` is the script command whose function is the finding's call site."""
    return locals()


BUGS = {
    "upload_omitted": expect_finding(
        "uninitialized-read",
        f"{ALLOCATE}; {SCALE}; {DOWNLOAD}",
        "launch",
        "scale",
        "nothing wrote any of those 4096 bytes",
        1,
    ),
    "element_count_as_byte_count": expect_finding(
        "uninitialized-read",
        f"{ALLOCATE}; upload b0 1024 -; {SCALE}; {DOWNLOAD}",
        "launch",
        "scale",
        "only 1024 of 4096 bytes were written, by an upload",
        1,
    ),
    "partial_upload_with_idle_threads": expect_finding(
        "uninitialized-read",
        f"{ALLOCATE}; upload b0 3996 -; launch scale 4 256 0 b1 b0 1000 2; download b1 4000 -",
        "launch",
        "scale",
        "reads offset 3996",
        1,
        needs_ptx=True,
    ),
    "accumulator_not_cleared": expect_finding(
        "uninitialized-read",
        f"{SETUP}; launch accumulate 4 256 0 b1 b0; {DOWNLOAD}",
        "launch",
        "accumulate",
        "nothing wrote",
        0,
        needs_ptx=True,
    ),
    "atomic_counter_not_cleared": expect_finding(
        "uninitialized-read",
        f"{ALLOCATE}; launch count_threads 2 32 0 b1; download b1 128 -",
        "launch",
        "count_threads",
        "nothing wrote",
        0,
        needs_ptx=True,
    ),
    "input_in_a_structure": expect_finding(
        "uninitialized-read",
        f"{ALLOCATE}; launch scale_pair 4 256 0 1024 b1 b0; {DOWNLOAD}",
        "launch",
        "scale_pair",
        r"\(in argument 0\)",
        0,
        needs_ptx=True,
    ),
    "managed_input_half_written": expect_finding(
        "uninitialized-read",
        f"allocate b0 4096 managed; allocate b1 4096 managed; write b0 2048; {SCALE}; sync -",
        "launch",
        "scale",
        "only 2048 of 4096 bytes were written, by the host",
        1,
    ),
    "stream_ordered_input": expect_finding(
        "uninitialized-read",
        f"{STREAMS}; allocate b0 4096 ordered 2; allocate b1 4096 ordered 2; {SCALE_IN_2}; "
        "download b1 4096 2",
        "launch",
        "scale",
        "nothing wrote",
        1,
    ),
    "rows_omitted_from_2d_upload": expect_finding(
        "uninitialized-read",
        f"{IMAGE}; upload_2d b0 512 160 4; launch scale_image 3x2 16x4 0 b1 b0 40 8 128; "
        "download_2d b1 512 160 8",
        "launch",
        "scale_image",
        "only 640 of 4096",
        1,
        needs_ptx=True,
    ),
    "constant_not_uploaded": expect_finding(
        "uninitialized-read",
        f"{SETUP}; launch scale_by_constant 4 256 0 b1 b0; {DOWNLOAD}",
        "launch",
        "scale_by_constant",
        "variable factors",
        level="warning",
        needs_ptx=True,
    ),
    "upload_omitted_in_graph": expect_finding(
        "uninitialized-read",
        f"{ALLOCATE}; {STREAMS}; capture 2; {SCALE_IN_2}; instantiate 2; graph 2; "
        "download b1 4096 2",
        "graph",
        "scale",
        "nothing wrote",
        1,
    ),
    "grid_too_small": expect_finding(
        "uninitialized-read",
        f"{SETUP}; launch scale 3 256 0 b1 b0 1024 2; {DOWNLOAD}",
        "download",
        "scale",
        "only 3072 of 4096 bytes .* 768 threads",
        level="warning",
        needs_ptx=True,
    ),
    "grid_too_short_in_y": expect_finding(
        "uninitialized-read",
        f"{IMAGE}; upload_2d b0 512 160 8; launch scale_image 5x1 8x4 0 b1 b0 40 8 128; "
        "download_2d b1 512 160 8",
        "copy_2d",
        "scale_image",
        "only 640 of 1280",
        level="warning",
        needs_ptx=True,
    ),
    "count_is_zero": expect_finding(
        "uninitialized-read",
        f"{SETUP}; launch scale 4 256 0 b1 b0 0 2; {DOWNLOAD}",
        "download",
        "scale",
        "nothing wrote",
        level="warning",
        needs_ptx=True,
    ),
    "no_launch_before_download": expect_finding(
        "uninitialized-read",
        f"{SETUP}; {DOWNLOAD}",
        "download",
        None,
        "nothing wrote",
        level="warning",
    ),
    "download_written_as_upload": expect_finding(
        "unread-result",
        f"{SETUP}; {SCALE}; upload b1 4096 -",
        "launch",
        "scale",
        "overwritten by an upload",
        0,
        "warning",
    ),
    "input_downloaded": expect_finding(
        "unread-result",
        f"{SETUP}; {SCALE}; download b0 4096 -; free b1 -",
        "launch",
        "scale",
        "it was freed",
        0,
        "warning",
    ),
    "download_of_an_element_count": expect_finding(
        "unread-result",
        f"{SETUP}; {SCALE}; download b1 1024 -",
        "launch",
        "scale",
        "only 1024 of 4096 bytes were downloaded",
        0,
        "warning",
    ),
    "download_of_a_pointer_size": expect_finding(
        "unread-result",
        f"{SETUP}; {SCALE}; download b1 8 -",
        "launch",
        "scale",
        "only 8 of 4096 bytes were downloaded",
        0,
        "warning",
    ),
    "no_download": expect_finding(
        "unread-result",
        f"{SETUP}; {SCALE}; sync -",
        "launch",
        "scale",
        "the program exited",
        0,
        "info",
    ),
    "launch_skipped": expect_finding(
        "zero-output",
        f"{SETUP}; clear b1 4096 -; {DOWNLOAD}",
        "download",
        None,
        "from a memset",
        level="info",
    ),
    "factor_is_zero": expect_finding(
        "zero-output",
        f"{SETUP}; launch scale 4 256 0 b1 b0 1024 0; {DOWNLOAD}",
        "download",
        "scale",
        "inputs were not zero; its argument 3 was 0",
        level="info",
    ),
    "zeros_from_first_of_two_kernels": expect_finding(
        "zero-output",
        f"{SETUP}; allocate b2 4096 device; allocate b3 4096 device; "
        "launch add 4 256 0 b2 b0 b0 1024 -1; copy b3 b2 4096 -; "
        f"launch scale 4 256 0 b1 b3 1024 2; {DOWNLOAD}",
        "download",
        "add",
        "first that wrote the zeros",
        level="info",
    ),
    "managed_output_is_zero": expect_finding(
        "zero-output",
        f"{setup_memory('managed')}; launch scale 4 256 0 b1 b0 1024 0; sync -; read b1 4096; "
        "free b1 -",
        "launch",
        "scale",
        "host-accessible",
        level="info",
    ),
    "device_variable_is_zero": expect_finding(
        "zero-output",
        "launch set_totals 1 8 0 0; variable b0 totals; download b0 32 -",
        "download",
        "set_totals",
        "variable totals",
        level="info",
        needs_ptx=True,
    ),
    "one_element_too_many": expect_finding(
        "out-of-bounds",
        f"{ALLOCATE}; launch fill 5 256 0 b1 0 1025; {DOWNLOAD}",
        "launch",
        "fill",
        "up to 4 bytes past the end",
        0,
    ),
    "one_byte_too_many": expect_finding(
        "out-of-bounds",
        "allocate b0 4 device; allocate b1 13 device; launch store_integer 1 1 0 b0 13; "
        "launch terminate_string 1 1 0 b1 b0; sync -",
        "launch",
        "terminate_string",
        "up to 3 bytes past the end .* has 13 bytes",
        0,
    ),
    "overflow_of_mapped_memory": expect_finding(
        "out-of-bounds",
        "allocate b1 4000 pinned; launch fill 4 256 0 b1 0 1024; sync -",
        "launch",
        "fill",
        "up to 96 bytes",
        0,
    ),
    "overflow_in_graph": expect_finding(
        "out-of-bounds",
        f"{ALLOCATE}; {STREAMS}; capture 2; launch fill 5 256 2 b1 0 1030; instantiate 2; "
        "graph 2; download b1 4096 2",
        "graph",
        "fill",
        "up to 24 bytes",
        0,
    ),
    "overflow_through_stored_pointer": expect_finding(
        "out-of-bounds",
        "allocate b0 8192 device; allocate b1 4000 device; allocate b2 16 device; "
        "upload b0 8192 -; launch store_pointers 1 1 0 b2 b1 b0; "
        "launch scale_indirectly 4 256 0 b2; download b1 4000 -",
        "download",
        None,
        "an earlier kernel wrote up to 96 bytes",
    ),
    "download_ignores_nonblocking_stream": expect_finding(
        "missing-sync",
        f"{SETUP}; clear b1 4096 -; sync -; {STREAMS}; {SCALE_IN_2}; {DOWNLOAD}",
        "download",
        "scale",
        "this download reads",
        0,
    ),
    "kernel_ignores_other_stream": expect_finding(
        "missing-sync",
        f"{SETUP}; {STREAMS}; {SCALE_IN_2}; launch scale 4 256 3 b0 b1 1024 2; sync -; "
        "download b0 4096 -",
        "launch",
        "scale",
        "this kernel reads",
        0,
    ),
    "event_recorded_too_early": expect_finding(
        "missing-sync",
        f"{SETUP}; {STREAMS}; record 2 0; {SCALE_IN_2}; wait 3 0; download b1 4096 3",
        "download",
        "scale",
        "this download reads",
        0,
    ),
    "kernel_ignores_upload": expect_finding(
        "missing-sync",
        f"{ALLOCATE}; {STREAMS}; upload b0 4096 3; {SCALE_IN_2}; download b1 4096 2",
        "launch",
        "scale",
        "after the upload",
    ),
    "per_thread_streams_are_unordered": expect_finding(
        "missing-sync",
        f"{SETUP}; thread launch scale 4 256 1 b1 b0 1024 2; download b1 4096 1",
        "download",
        "scale",
        "this download reads",
        0,
    ),
    "wrong_half_is_waited_for": expect_finding(
        "missing-sync",
        f"{SETUP}; {STREAMS}; launch scale_range 2 256 2 b1 b0 0 512; "
        "launch scale_range 2 256 3 b1 b0 512 512; download b1+2400 400 2",
        "download",
        "scale_range",
        "this download reads",
        0,
        needs_ptx=True,
    ),
    "host_reads_mapped_output": expect_finding(
        "missing-sync",
        f"{setup_memory('pinned')}; {SCALE}; read b1+2000 4",
        "read",
        "scale",
        "the host accessed",
        0,
        needs_ptx=True,
    ),
    "store_follows_a_data_dependent_loop": expect_finding(
        "missing-sync",
        f"{setup_memory('pinned')}; launch normalize 4 256 0 b1 b0; read b1+4092 4",
        "read",
        "normalize",
        "the host accessed",
        0,
        needs_ptx=True,
    ),
    "graph_lacks_a_dependency": expect_finding(
        "missing-sync",
        f"{SETUP}; {STREAMS}; allocate b2 4096 device; {FORK}; {SCALE_IN_2}; "
        f"launch scale 4 256 3 b2 b1 1024 2; {JOIN}; download b2 4096 2",
        "graph",
        "scale",
        "another branch of the graph",
        0,
    ),
    "graph_has_the_consumer_first": expect_finding(
        "missing-sync",
        f"{SETUP}; {STREAMS}; allocate b2 4096 device; {FORK}; "
        f"launch scale 4 256 3 b2 b1 1024 2; {SCALE_IN_2}; {JOIN}; download b2 4096 2",
        "graph",
        "scale",
        "another branch of the graph",
        0,
        needs_ptx=True,
    ),
    "host_reads_ten_mapped_elements": expect_finding(
        "missing-sync",
        "allocate b1 40 pinned; launch fill 1 10 0 b1 0 10; read b1 40",
        "read",
        "fill",
        "the host accessed",
        0,
        needs_ptx=True,
    ),
    "host_reads_large_mapped_output": expect_finding(
        "missing-sync",
        "allocate b1 8192 pinned; launch fill 8 256 0 b1 0 2048; read b1 4",
        "read",
        "fill",
        "the host accessed",
        0,
    ),
    "host_reads_asynchronous_download": expect_finding(
        "missing-sync",
        f"{SETUP}; {STREAMS}; allocate b2 4096 registered; {SCALE_IN_2}; copy b2 b1 4096 2; "
        "thread read b2 4096; sync -",
        "read",
        None,
        "waiting for the download",
    ),
    "managed_output_is_never_waited_for": expect_finding(
        "missing-sync",
        f"{setup_memory('managed')}; {SCALE}; free b1 -",
        "launch",
        "scale",
        "freed its buffers without waiting",
        0,
        "warning",
    ),
    "exit_before_printf": expect_finding(
        "missing-sync",
        "launch print_greeting 1 1 0",
        "launch",
        "print_greeting",
        "printf",
        level="warning",
        needs_ptx=True,
    ),
}

CORRECT = {
    "one_kernel": f"{SETUP}; {SCALE}; {DOWNLOAD}; free b0 -; free b1 -",
    "download_in_quarters": f"{SETUP}; {SCALE}; "
    + "; ".join(f"download b1+{offset} 1024 -" for offset in range(0, 4096, 1024)),
    "benchmark_after_the_check": f"{SETUP}; {SCALE}; {DOWNLOAD}; repeat 100 {SCALE}; sync -",
    "graph_with_parallel_halves": (
        f"{SETUP}; {STREAMS}; {FORK}; launch scale_range 2 256 2 b0 b0 0 512; "
        f"launch scale_range 2 256 3 b0 b0 512 512; {JOIN}; download b0 4096 2"
    ),
    "first_element_of_a_result": f"{SETUP}; {SCALE}; download b1 4 -",
    "concurrent_threads": f"{SETUP}; "
    + "".join(
        f"allocate b{i} 128 device; stream {i} nonblocking; "
        f"spawn repeat 10 launch scale 1 32 {i} b{i} b0 32 2; "
        for i in range(2, 6)
    )
    + "repeat 20 allocate b9 64 device; join; sync -; download b2 128 -",
    "spare_capacity": (
        f"{ALLOCATE}; upload b0 1024 -; launch scale 1 256 0 b1 b0 256 2; download b1 1024 -"
    ),
    "grid_stride_loop": (
        f"{ALLOCATE}; upload b0 2048 -; launch scale_strided 1 64 0 b1 b0 512; download b1 2048 -"
    ),
    "padded_rows": (
        f"{IMAGE}; upload_2d b0 512 160 8; launch scale_image 3x2 16x4 0 b1 b0 40 8 128; "
        "download_2d b1 512 160 8"
    ),
    "scratch_buffer": (
        f"{SETUP}; allocate b2 4096 device; launch reverse_through_scratch 4 256 0 b1 b2 b0; "
        f"{DOWNLOAD}"
    ),
    "warm_up_launch": (
        f"{SETUP}; allocate b2 4096 device; launch fill 4 256 0 b2 0 1024; {SCALE}; "
        f"upload b1 4096 -; {SCALE}; {DOWNLOAD}"
    ),
    "counter_stays_zero": f"{SELECT}; launch select_above 4 256 0 b1 b2 b0 5000; download b2 4 -",
    "stored_pointers": (
        f"{SETUP}; allocate b2 16 device; clear b1 4096 -; launch store_pointers 1 1 0 b2 b1 b0; "
        f"launch scale_indirectly 4 256 0 b2; {DOWNLOAD}"
    ),
    "constant_uploaded": (
        f"{SETUP}; variable b2 factors; upload b2 16 -; launch scale_by_constant 4 256 0 b1 b0; "
        f"{DOWNLOAD}"
    ),
    "blocking_stream": f"{SETUP}; stream 2 blocking; {SCALE_IN_2}; {DOWNLOAD}",
    "event_between_streams": (
        f"{SETUP}; {STREAMS}; {SCALE_IN_2}; record 2 0; wait 3 0; download b1 4096 3"
    ),
    "wait_on_another_thread": f"{SETUP}; {STREAMS}; {SCALE_IN_2}; thread query 2; {DOWNLOAD}",
    "halves_in_two_streams": (
        f"{SETUP}; {STREAMS}; launch scale_range 2 256 2 b1 b0 0 512; "
        "launch scale_range 2 256 3 b1 b0 512 512; download b1 2048 2; download b1+2048 2048 3"
    ),
    "atomics_in_two_streams": (
        f"{STREAMS}; allocate b1 128 device; clear b1 128 -; sync -; "
        "launch count_threads 1 32 2 b1; launch count_threads 1 32 3 b1; sync -; "
        "download b1 128 -"
    ),
    "mapped_memory": (
        f"{setup_memory('pinned')}; {SCALE}; read b0 4096; sync -; read b1 4096; free_host b1"
    ),
    "managed_memory": (
        f"{setup_memory('managed')}; {SCALE}; sync -; read b1 4096; free b0 -; free b1 -"
    ),
    "host_polls_a_flag": (
        "allocate b1 1024 pinned; allocate b2 4 pinned; write b2 4; "
        "launch publish 1 256 0 b1 b2; poll b2; read b1 4"
    ),
    "stream_ordered_memory": (
        f"{STREAMS}; allocate b0 4096 ordered 2; allocate b1 4096 ordered 2; upload b0 4096 2; "
        f"{SCALE_IN_2}; free b0 2; download b1 4096 2; free b1 2; sync 2"
    ),
    "graph_with_two_streams": (
        f"{SETUP}; {STREAMS}; allocate b2 4096 device; allocate b3 4096 pinned; capture 2; "
        "clear b2 4096 2; record 2 0; wait 3 0; launch accumulate 4 256 3 b2 b0; record 3 1; "
        "wait 2 1; launch scale 4 256 2 b1 b2 1024 2; copy b3 b1 4096 2; instantiate 2; graph 2; "
        "graph 2; sync 2; read b3 4096"
    ),
    "device_reset": f"{SETUP}; {SCALE}; {DOWNLOAD}; reset; {SETUP}; {SCALE}; {DOWNLOAD}",
    "printf_is_flushed": "launch print_greeting 1 1 0; sync -",
    "more_streams_than_clocks": f"{SETUP}; "
    + "".join(
        f"stream {i} nonblocking; wait {i} 0; " * (i > 2)
        + "stream 2 nonblocking; " * (i == 2)
        + f"launch scale 1 32 {i} b0 b0 32 1; record {i} 0; "
        for i in range(2, 80)
    )
    + "sync_event 0; download b0 4096 -",
}

# These download bytes that nothing wrote, so the poison changes their checksum.
CORRECT_WITH_UNUSED_BYTES = {
    "whole_capacity": f"{SETUP}; launch scale 2 256 0 b1 b0 500 2; {DOWNLOAD}",
    "whole_capacity_with_full_blocks": f"{SETUP}; launch scale 2 256 0 b1 b0 512 2; {DOWNLOAD}",
    "border": f"{SETUP}; launch blur_interior 4 256 0 b1 b0 1024; {DOWNLOAD}",
    "sparse_result": f"{SELECT}; launch select_above 4 256 0 b1 b2 b0 1000; {DOWNLOAD}",
    "sparse_result_with_no_elements": (
        f"{SELECT}; launch select_above 4 256 0 b1 b2 b0 5000; {DOWNLOAD}"
    ),
    "sparse_result_in_cleared_buffer": (
        f"{SELECT}; clear b1 4096 -; launch select_above 4 256 0 b1 b2 b0 5000; {DOWNLOAD}"
    ),
}

SITE_FUNCTIONS = {"copy_2d": "copy_2d", "read": "add_to_checksum"}
BUILDS = ["ptx", "debug", "no-ptx"]
BUG_BUILDS = [
    (name, build)
    for name in BUGS
    for build in BUILDS
    if build != "no-ptx" or not BUGS[name]["needs_ptx"]
]
BUG_BUILDS.remove(("input_in_a_structure", "debug"))  # -G copies a structure to local memory


@each_target
@pytest.mark.parametrize(("name", "build"), BUG_BUILDS)
def test_a_bug_gives_one_finding(target, name, build):
    expected = BUGS[name]
    finding = run_script(target, expected["script"], build).finding
    assert (finding["rule"], finding["level"]) == (expected["rule"], expected["level"])
    assert re.search(expected["cause"], finding["cause"]), finding["cause"]
    assert (finding["kernel"].split("(")[0] if "kernel" in finding else None) == expected["kernel"]
    assert finding.get("argument", {}).get("index") == expected["argument"]
    site = expected["site"]
    assert finding["site"]["function"] == SITE_FUNCTIONS.get(site, f"run_{site}")


@each_target
@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_gives_no_finding(target, name, build):
    assert_correct(target, CORRECT[name], build)


@each_target
@pytest.mark.parametrize("name", CORRECT_WITH_UNUSED_BYTES)
def test_unused_bytes_in_a_download_give_no_finding(target, name):
    run = run_script(target, CORRECT_WITH_UNUSED_BYTES[name])
    assert run.findings == []
    assert "failed" not in run.stdout


@each_target
def test_a_small_grid_is_a_note_without_ptx(target):
    finding = run_script(target, BUGS["grid_too_small"]["script"], "no-ptx").finding
    assert (finding["rule"], finding["level"]) == ("uninitialized-read", "info")


@each_target
def test_a_negative_index_is_found_from_the_ptx(target):
    script = f"{ALLOCATE}; launch fill 4 256 0 b1 -1 1024; sync -"
    causes = [
        finding["cause"]
        for finding in run_script(target, script).findings
        if finding["rule"] == "out-of-bounds"
    ]
    assert causes == [
        "the kernel wrote 4 bytes before the start of buffer 2 (argument 0), which has 4096 bytes"
    ]


@each_target
def test_the_history_leads_from_the_allocation_through_the_first_zeros(target):
    finding = run_script(target, BUGS["zeros_from_first_of_two_kernels"]["script"]).finding
    steps = [(step["description"], step["site"]["function"]) for step in finding["history"]]
    assert steps == [
        ("buffer 2: 4096 bytes allocated", "run_allocate"),
        ("buffer 1: 4096 bytes written by an upload", "run_upload"),
        ("buffer 3: left all zeros by", "run_launch"),
        ("buffer 4: 4096 bytes written by a copy, all zeros", "run_copy"),
        ("buffer 2: left all zeros by", "run_launch"),
        ("buffer 2: 4096 bytes read by a download", "run_download"),
    ]


@each_target
def test_guards_are_hidden_from_the_program(target):
    script = (
        "allocate b0 1000 device; size b0; upload b0 1004 -; clear b0+996 8 -; upload b0 1000 -"
    )
    run = run_script(target, script)
    assert run.stdout == run_script(target, script, guarded=False).stdout
    assert run["range"] == {"size": 1000}
    assert [line["command"] for line in run.parse_lines("failed")] == [2, 3]
    assert run.rules == ["call-failed", "call-failed"]
    assert "1000" in run.findings[0]["cause"].replace(",", "")


@each_target
def test_a_failed_launch_is_not_also_reported_by_its_consequences(target):
    script = f"{SETUP}; launch scale 1 64x64 0 b1 b0 1024 2; {DOWNLOAD}"
    assert run_script(target, script).rules == ["block-threads"]


@each_target
def test_a_repaired_launch_is_audited(target):
    script = f"{ALLOCATE}; launch scale 1 2048 0 b1 b0 1024 2; {DOWNLOAD}"
    run = run_script(target, script, repair="retile")
    assert sorted(run.rules) == ["block-dim", "uninitialized-read"]


@each_target
@pytest.mark.parametrize(("handler", "status"), [("handler", 42), ("", -11)])
def test_other_segmentation_faults_reach_the_program(target, handler, status):
    script = f"{handler}; {setup_memory('pinned')}; {SCALE}; read b99 4"
    assert run_script(target, script, status=None).status == status


@each_target
def test_a_host_function_orders_the_host(target):
    script = f"{setup_memory('pinned')}; {SCALE}; host_function 0; read b1 4; sync -"
    assert run_script(target, script).findings == []


@each_target
def test_a_graph_with_a_host_node_is_skipped_with_a_note(target):
    script = (
        f"{SETUP}; {STREAMS}; capture 2; {SCALE_IN_2}; host_function 2; instantiate 2; graph 2; "
        "download b1 4096 2"
    )
    finding = run_script(target, script).finding
    assert (finding["rule"], finding["level"]) == ("blind-spot", "info")
    assert "does not check its launches" in finding["cause"]


def test_a_framework_pool_is_checked_only_for_missing_sync():
    framework = SIMULATOR.derive(program="audit/framework")
    note = run_script(framework, BUGS["upload_omitted"]["script"]).finding
    assert (note["rule"], note["level"]) == ("blind-spot", "info")
    assert "skips uninitialized-read" in note["cause"]
    race = BUGS["download_ignores_nonblocking_stream"]["script"]
    assert run_script(framework, race).rules == ["blind-spot", "missing-sync"]


@each_target
def test_an_unwritten_const_input_is_a_note_without_ptx(target):
    script = f"{ALLOCATE}; clear b1 4096 -; launch accumulate 4 256 0 b1 b0; {DOWNLOAD}"
    finding = run_script(target, script, "no-ptx").finding
    assert (finding["rule"], finding["level"]) == ("uninitialized-read", "info")
    assert finding["argument"] == {"index": 1}


@each_target
def test_a_bug_after_many_launches_is_found(target):
    script = (
        f"{ALLOCATE}; repeat 70 launch fill 1 32 0 b1 0 32; launch fill 1 32 0 b1 1000 32; sync -"
    )
    assert run_script(target, script).rules == ["out-of-bounds"]


@each_target
@pytest.mark.parametrize(
    ("ending", "rule"),
    [
        ("download b1 128 -", "zero-output"),
        ("launch scale 2 32 0 b1 b0 64 2; download b1 128 -", "out-of-bounds"),
    ],
)
def test_a_long_loop_is_scanned_in_part_but_its_bugs_are_found(target, ending, rule):
    setup = "allocate b0 256 device; allocate b1 128 device; upload b0 256 -"
    finding = run_script(
        target, f"{setup}; repeat 260 launch scale 1 32 0 b1 b0 32 0; {ending}"
    ).finding
    assert (finding["rule"], finding["kernel"][:6]) == (rule, "scale(")


def test_a_fault_is_not_also_reported_by_its_consequences():
    script = f"{SETUP}; launch scale 4 256 0 b1 0 1024 2; {DOWNLOAD}"
    assert run_script(SIMULATOR, script).rules == ["kernel-fault"]


def test_an_allocation_that_fits_only_without_a_guard_succeeds():
    target = SIMULATOR.derive(CUDASIM_MEMORY=str(8 << 20))
    run = run_script(target, f"allocate b0 {8 << 20} device")
    assert "failed" not in run.stdout
    assert "no memory for more guard bytes" in run.finding["cause"]


@each_target
def test_a_scan_of_several_blocks_counts_exactly(target):
    script = "allocate b0 40000 device; upload b0 39000 -; launch scale 40 256 0 b0 b0 10000 2"
    assert "only 39000 of 40000 bytes" in run_script(target, script).finding["cause"]


@each_target
@pytest.mark.parametrize(
    ("download", "rules"), [("b0+1 22", ["zero-output"]), ("b0 23", []), ("b0+1 23", [])]
)
def test_a_scan_ends_exactly_at_unaligned_bounds(target, download, rules):
    script = f"allocate b0 64 device; clear b0+1 22 -; download {download} -"
    assert run_script(target, script).rules == rules


def test_the_scan_kernel_assembles(tmp_path):
    (text,) = re.findall(rb"\.version 6\.0\n[^\0]*cudaguard_scan[^\0]*", LIBRARY.read_bytes())
    source = tmp_path / "scan.ptx"
    source.write_bytes(text.replace(b"6.0\n.target sm_50", b"6.3\n.target sm_75"))
    assemble_ptx(source)
    assert source.with_suffix(".cubin").stat().st_size > 0


def test_results_that_arrive_late_are_analyzed():
    run = run_script(
        SIMULATOR.derive(CUDASIM_DELAY="fill:50"), f"{ALLOCATE}; launch fill 5 256 0 b1 0 1025"
    )
    assert run.rules == ["out-of-bounds"]


def test_the_driver_of_jetpack_4_is_enough():
    target = Target("jetpack-4", "audit/script", 0, BOARDS[10] | {"CUDASIM_DEVICES": "t4"})
    assert run_script(target, BUGS["upload_omitted"]["script"]).rules == ["uninitialized-read"]
    assert_correct(target, CORRECT["managed_memory"])


@each_target
def test_the_audit_is_off_by_default(target):
    assert run_script(target, BUGS["upload_omitted"]["script"], audit="0").findings == []
