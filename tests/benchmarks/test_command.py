"""The benchmark command judges answers correctly. Nothing here asserts a speed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "benchmarks", tmp_path / "benchmarks")
    return tmp_path


def race(folder, *arguments):
    command = [sys.executable, "-m", "benchmarks", "--json", "results.json", *arguments]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (folder / "results.json").exists(), finished.stderr
    return finished.returncode, json.loads((folder / "results.json").read_text())


def test_right_answers_get_a_ratio_and_absent_data_is_skipped(folder):
    status, (small, a9a) = race(folder, "small", "a9a", "--peer", "scikit", "--data", "nowhere")

    assert status == 0
    assert small["ratio"] == small["fastest_peer"]["seconds"] / small["ours"]["seconds"]
    assert small["ours"]["values"] == pytest.approx(small["fastest_peer"]["values"], rel=1e-6)
    assert a9a["verdict"].startswith("skipped: nowhere/libsvm/a9a.gz is absent")


def test_an_objective_above_the_best_known_fails_the_run(folder):
    file = folder / "benchmarks/records.json"
    records = json.loads(file.read_text())
    records["small"]["best"][0] *= 1 - 2e-6
    file.write_text(json.dumps(records))

    status, (small,) = race(folder, "small", "--only-ours")

    assert status == 1
    assert small["wrong"]
    assert small["peers"] == []
