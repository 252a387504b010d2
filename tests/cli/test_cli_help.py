"""The help, the manual page, the completion and the docs match the option tables."""

import os
import re
import shlex
import subprocess

import pytest
from command_runner import run_command
from paths import COMMAND, ROOT, make_command_line

COMMANDS = ["run", "devices", "check", "plan", "inspect", "report", "status", "doctor"]
MANUAL = ROOT / "cli/cudaguard.1"
RULES = re.findall(r'X\(\w+, "([a-z-]+)"', (ROOT / "shim/check/rules.h").read_text())


def get_flags(command):
    return re.findall(r"^  (--[a-z-]+)", run_command(command, "--help").stdout, re.M)


def test_help_lists_the_commands():
    assert re.findall(r"^  (\w+)  ", run_command("--help").stdout, re.M) == COMMANDS
    assert run_command(status=2).stderr == run_command("help").stdout
    assert run_command("help", "plan").stdout == run_command("plan", "-h").stdout
    assert re.fullmatch(r"cudaguard \d+\.\d+\.\d+\S*\n", run_command("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_manual_has_every_flag(command):
    manual = MANUAL.read_text().replace("\\-", "-")
    assert [flag for flag in get_flags(command) if not re.search(flag + r"\b", manual)] == []
    assert f".SS {command}" in manual


def test_manual_is_well_formed():
    done = subprocess.run(["groff", "-man", "-ww", "-z", MANUAL], capture_output=True, check=True)
    assert done.stderr == b""


@pytest.mark.parametrize("command", ["check", "plan"])
def test_examples_in_the_help_work(command):
    examples = re.findall(r"^  cudaguard (.*)", run_command(command, "--help").stdout, re.M)
    assert examples
    for example in examples:
        assert run_command(*shlex.split(example), status=None).returncode in (0, 1)


def test_transcripts_in_the_docs_are_true():
    pages = [ROOT / "docs/command.md", *(ROOT / "docs/rules").glob("*.md")]
    pattern = r"^\$ cudaguard ((?:check|plan) .*)\n((?:(?!\$ |```).*\n)*)"
    transcripts = [m for page in pages for m in re.findall(pattern, page.read_text(), re.M)]
    assert transcripts
    for arguments, output in transcripts:
        assert run_command(*shlex.split(arguments), status=None).stdout == output


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_has_a_page_entry_with_an_example(rule):
    link = re.search(rf"\[`{rule}`\]\((\S+)#{rule}\)", (ROOT / "docs/rules/README.md").read_text())
    assert link, "not in the index"
    sections = (ROOT / "docs/rules" / link[1]).read_text().split("\n## ")
    (entry,) = [section for section in sections if section.startswith(rule + "\n")]
    assert "```" in entry


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_has_a_test_under_the_library(rule):
    assert any(
        f'"{rule}"' in path.read_text()
        for path in [
            path
            for name in ("guard", "audit", "calls")
            for path in (ROOT / "tests" / name).glob("test_*.py")
        ]
    )


@pytest.fixture
def environment(tmp_path):
    """Has the command on PATH."""
    wrapper = tmp_path / "cudaguard"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(make_command_line(COMMAND))} "$@"\n')
    wrapper.chmod(0o755)
    return os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["d"], ["devices", "doctor"]),
        (["check", "--sh"], ["--shared"]),
        (["check", "--device", "jetson-tx"], ["jetson-tx1", "jetson-tx2"]),
        (["devices", "rtx-3"], ["rtx-30"]),
        (["report", "--format", ""], ["text", "json", "prometheus", "junit"]),
        (["run", "--repair", "=", "re"], ["retile", "reshape"]),
        (["run", "--log", "j"], ["journal"]),
        (["run", "--target", "t4,h"], ["t4,h100"]),
        (["run", "--", "./app", "--re"], []),
    ],
)
def test_bash_completion(words, expected, environment):
    script = f"""source {shlex.quote(str(ROOT / "cli/completion.bash"))}
        COMP_WORDS=(cudaguard {shlex.join(words)}); COMP_CWORD={len(words)}
        _cudaguard; echo "${{COMPREPLY[@]}}" """
    assert (
        subprocess.check_output(["bash", "-c", script], env=environment, text=True).split()
        == expected
    )


def test_zsh_completion(environment, tmp_path):
    (tmp_path / "_cudaguard").symlink_to(ROOT / "cli/completion.zsh")
    expected = {
        "insp": "inspect ",
        "check --device jetson-tx2 --coop": "check --device jetson-tx2 --cooperative ",
        "check --device rtx-3": "check --device rtx-30 ",
        "devices b2": "devices b200 ",
        "report --format ju": "report --format junit ",
        "report _cuda": "report _cudaguard ",
        "run --repair=ret": "run --repair=retile ",
        "run --log jo": "run --log journal ",
        "run --audit --fail-on w": "run --audit --fail-on warning ",
        "run --target t4,h1": "run --target t4,h100,",
        "run -- ./app --rep": "run -- ./app --rep",
    }
    argv = ["zsh", "-f", ROOT / "tests/cli/complete.zsh", tmp_path]
    argv += [f"cudaguard {line}" for line in expected]
    output = subprocess.check_output(argv, env=environment, cwd=tmp_path, text=True, timeout=120)
    assert output.splitlines() == [f"cudaguard {line}" for line in expected.values()]
