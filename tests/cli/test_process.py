"""What only a real process or terminal shows."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxlogit.cli import progress, terminal

MAXLOGIT = [sys.executable, "-m", "maxlogit"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def modules_after(line):
    code = "import sys; from maxlogit.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code, *line.split()], capture_output=True)
    assert b"Error" not in result.stderr
    return set(result.stdout.decode().splitlines()[-1].split())


def test_commands_load_only_what_they_need(patients):
    assert not modules_after("--help") & {"numpy", "pyarrow", "pandas", "scipy"}
    for line in ("fit patients.csv --target y -o m", "predict m patients.csv", "show m"):
        assert not modules_after(line) & {"sklearn", "numba", "pandas", "matplotlib"}


def test_data_can_come_down_a_pipe_and_json_survives_an_ascii_terminal(examples):
    result = subprocess.run(
        [*MAXLOGIT, "fit", "-", "--target", "-1", "--json"],
        input=(examples / "watermelon_3.0a.csv").read_bytes(),
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert json.loads(result.stdout)["classes"] == ["否", "是"]


@pytest.fixture
def long_job(cli, patients):
    cli("fit patients.csv --target y -o m")
    header, body = Path("patients.csv").read_text().split("\n", 1)
    Path("long.csv").write_text(f"{header}\n{body * 3000}")
    return [*MAXLOGIT, "predict", "m", "long.csv"]


@posix_only
def test_a_closed_pipe_ends_the_command_quietly(long_job):
    with subprocess.Popen(long_job, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_the_old_file_and_no_other(long_job, number):
    Path("out.csv.gz").write_text("old")
    before = set(os.listdir())
    with subprocess.Popen(
        [*long_job, "-o", "out.csv.gz"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as process:
        while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".max*")):
            time.sleep(0.005)
        process.send_signal(number)
        assert process.stderr.read() == b""
    assert process.returncode == 128 + number
    assert set(os.listdir()) == before
    assert Path("out.csv.gz").read_text() == "old"


@pytest.mark.parametrize("flags", ["", "--C 1"])
def test_users_text_stays_text(cli, patients, flags):
    name, label = "[bold red]a\x1b[2J", "=cmd[/x]\x9b"
    patients.rename(columns={"age": name}).replace("case", label).to_csv("p.csv", index=False)
    shown = cli(f"fit p.csv --target y -o m {flags}").out + cli("evaluate m p.csv").out
    assert r"[bold red]a\u001b[2J" in shown
    assert not {"\x1b", "\x9b"} & set(shown + cli("show m --json").out)
    assert name in cli("show m --json").json["coefficients"]
    assert f"'{label}" in set(cli("predict m p.csv").table.prediction)


@given(st.text(st.characters()), st.floats())
def test_json_is_strict_and_keeps_any_text(text, number):
    printed = "\n".join(map(terminal.escaped, terminal.json_lines({"a": [text, number]})))
    read, figure = json.loads(printed, parse_constant=pytest.fail)["a"]
    assert json.dumps(read) == json.dumps(text)
    assert figure in (None, number)


def test_keywords_become_flags_except_in_quotes():
    message = "Column 'max_iter' is odd. Raise max_iter, or use solver='auto' or firth=True."
    expected = "Column 'max_iter' is odd. Raise --max-iter, or use --solver auto or --firth."
    assert terminal.with_flags(message) == expected


def test_a_terminal_gets_a_progress_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_DELAY", 0)
    monkeypatch.setenv("TERM", "xterm")
    asked = []
    with progress.progress() as stage:
        stage("Reading [x]", lambda: asked.append(1) or 0.25)
        while not asked:
            time.sleep(0.01)
    out, err = capsys.readouterr()
    assert not out
    assert "Reading [x]" in err
    assert "25%" in err


def test_the_demo_fits_and_scores_a_model(examples):
    result = subprocess.run([sys.executable, examples / "demo.py"], capture_output=True, check=True)
    accuracy = result.stdout.split(b"Accuracy")[1].split()[0]
    assert float(accuracy) > 0.9
