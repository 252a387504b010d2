"""Log files: their names, their size cap, and sharing them."""

import fcntl
import os
import shutil
import signal
import stat
import subprocess

import pytest
from reporting import CLEAN_ENV, PausedHost, make_host_command, parse_records, run_host, run_process


def read_grids(path):
    return [record["grid"][0] for record in parse_records(path.read_text())]


def test_placeholders(tmp_path):
    run_host("fail forks=1", log=tmp_path / "%h-%r-100%%-%p", format="json", env={"RANK": "5"})
    names = {p.name: parse_records(p.read_text())[0]["pid"] for p in tmp_path.iterdir()}
    assert len(names) == 2
    assert all(name == f"{os.uname().nodename}-5-100%-{pid}" for name, pid in names.items())


def test_text_file_says_when_and_who(tmp_path):
    assert run_host("fail", log=tmp_path / "log").stderr == ""
    assert (
        f" on {os.uname().nodename})\n" in (tmp_path / "log").read_text().split("  when    20")[1]
    )


def test_relative_path_ignores_chdir(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    run_process(
        make_host_command("start change_directory=elsewhere fail", log="log", format="json"),
        cwd=tmp_path,
    )
    assert read_grids(tmp_path / "log") == [1]


def test_cap_keeps_the_newest_records(tmp_path):
    log, old = tmp_path / "log", tmp_path / "log.old"
    run_host("trace=500", log=log, log_size="8k", level="trace", format="json")
    kept = read_grids(old) + read_grids(log)
    assert kept == list(range(501 - len(kept), 501))
    assert 7800 < old.stat().st_size <= 8192 and log.stat().st_size <= 8192


def test_cap_follows_a_symbolic_link(tmp_path):
    (tmp_path / "link").symlink_to("real")
    run_host("trace=100", log=tmp_path / "link", log_size="8k", level="trace")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real.old").exists()


def test_processes_that_share_a_file_rotate_it_once_and_lose_nothing(tmp_path):
    log, old = tmp_path / "log", tmp_path / "log.old"
    argv = make_host_command("trace=500", log=log, log_size="1500K", level="trace", format="json")
    writers = [subprocess.Popen(argv, env=CLEAN_ENV) for _ in range(16)]
    assert [writer.wait() for writer in writers] == [0] * 16
    assert sorted(read_grids(old) + read_grids(log)) == sorted(list(range(1, 501)) * 16)
    # Writers that found room at the same time all append, so the old file may pass the cap.
    assert old.stat().st_size > 1499 * 1024 > log.stat().st_size > 0


@pytest.mark.parametrize("log_format", ["text", "json"])
@pytest.mark.parametrize("shared", ["log", "log.old"])
@pytest.mark.parametrize("line", ["application line", "  indented text", '{"schema":1,"id":2}'])
def test_rotation_deletes_no_line_of_another_program(log_format, shared, line, tmp_path):
    settings = {"log": tmp_path / "log", "level": "trace", "format": log_format}
    run_host("shapes=16 trace=400", **settings | {"log": tmp_path / shared})
    with open(tmp_path / shared, "a") as file:
        file.write(line + "\n")
    (notice,) = run_host("trace=200", log_size="4K", **settings).stderr.splitlines()
    assert "holds another program's lines" in notice
    assert line in (tmp_path / shared).read_text().splitlines()
    assert len((tmp_path / "log").read_text().splitlines()) >= 200


def test_every_text_row_is_recognized_as_our_own(tmp_path):
    steps = "shapes=16 clamp fault likely_fault history allocation huge_shared kernels=300 finish"
    assert run_host(steps, log=tmp_path / "log", log_size="40K", env={"RANK": "1"}).stderr == ""
    assert (tmp_path / "log").stat().st_size <= 40960


def test_rotation_keeps_the_owner_and_mode(tmp_path):
    log = tmp_path / "log"
    log.touch()
    log.chmod(0o640)
    owner = (12, 34) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(log, *owner)
    run_host("trace=100", log=log, log_size="4K", level="trace")
    for status in log.stat(), (tmp_path / "log.old").stat():
        assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (*owner, 0o640)


def test_rotation_of_a_bind_mounted_file(tmp_path):
    source, log = tmp_path / "source", tmp_path / "log"
    source.touch()
    log.touch()
    argv = make_host_command("trace=100", log=log, log_size="4K", level="trace", format="json")
    script = 'mount --bind source log && "$@"'
    assert (
        run_process(["unshare", "-Urm", "sh", "-c", script, "sh", *argv], cwd=tmp_path).stderr == ""
    )
    kept = read_grids(tmp_path / "log.old") + read_grids(source)
    assert kept == list(range(101 - len(kept), 101)) and source.stat().st_size <= 4096


def test_log_that_another_process_keeps_locked_gets_every_record(tmp_path):
    with open(tmp_path / "log", "w") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        run_host("trace=200", log=tmp_path / "log", log_size="4K", level="trace", format="json")
    assert read_grids(tmp_path / "log") == list(range(1, 201))


def test_log_is_not_world_writable(tmp_path):
    run_process(make_host_command("fail", log=tmp_path / "log"), umask=0)
    assert stat.S_IMODE((tmp_path / "log").stat().st_mode) == 0o664


def test_follows_logrotate(tmp_path):
    log, rules = tmp_path / "log", tmp_path / "rules"
    steps = "shapes=1 pause_for_test shapes=2 pause_for_test shapes=3"
    paused = PausedHost(make_host_command(steps, log=log, format="json"))

    def rotate_log(how):
        rules.write_text(f"{log} {{\nrotate 5\n{how}\n}}\n")
        run_process(["/usr/sbin/logrotate", "--force", "--state", tmp_path / "state", rules])

    rotate_log("create")
    paused.resume()
    rotate_log("copytruncate")
    assert paused.finish() == ""
    assert [read_grids(tmp_path / name) for name in ("log.2", "log.1", "log")] == [[1], [2], [3]]


def test_unwritable_log_falls_back_with_one_message(tmp_path):
    log = tmp_path / "missing/log"
    message, rest = run_host("shapes=3 finish", log=log, format="json").stderr.split("\n", 1)
    assert message.startswith(f"cudaguard: cannot write to {log}: No such file or directory; ")
    assert [r.get("diverted") for r in parse_records(rest)] == [None, None, None, 3]


def test_log_resumes_when_its_directory_is_recreated(tmp_path):
    directory = tmp_path / "logs"
    directory.mkdir()
    steps = "shapes=1 pause_for_test shapes=2 pause_for_test shapes=3"
    paused = PausedHost(make_host_command(steps, log=directory / "log", format="json"))
    shutil.rmtree(directory)
    paused.resume()
    directory.mkdir()
    assert '"grid":[2,1,1]' in paused.finish()
    assert read_grids(directory / "log") == [3]


def test_record_before_kill_is_whole(tmp_path):
    run_host("shapes=3 kill_self", status=-signal.SIGKILL, log=tmp_path / "log", format="json")
    assert read_grids(tmp_path / "log") == [1, 2, 3]


def test_dev_stdout_shares_the_hosts_offset_and_is_not_rotated(tmp_path):
    with open(tmp_path / "out", "w") as out:
        run_process(
            make_host_command("shapes=16 print_has_error", log="/dev/stdout", log_size="4k"),
            stdout=out,
        )
    text = (tmp_path / "out").read_text()
    assert text.startswith("cudaguard: ") and text.endswith("\n1\n")
    assert text.count("cudaguard: ") == 16


def test_fifo_stays_open_between_records(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    reader = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    paused = PausedHost(make_host_command("fail pause_for_test", log=tmp_path / "fifo"))
    with open(reader, "rb", buffering=0) as fifo:
        assert fifo.read(65536).startswith(b"cudaguard: error")
        assert fifo.read(1) is None  # nothing yet, as opposed to the end
    paused.finish()
