import subprocess
import sys
import time

import psutil
import pytest
from support import ROOT, jpeg_message, read_lines, sample_frames, write_bag


@pytest.fixture
def bags(tmp_path):
    """Two good bags of one name, and a bad one between them."""
    (tmp_path / "bad.mcap").write_text("no bag")
    good = []
    for day, frames in ("monday", sample_frames() * 2), ("tuesday", sample_frames()[30:]):
        (tmp_path / day).mkdir()
        good.append(
            write_bag(tmp_path / day / "drive", {"/cam": [jpeg_message(each) for each in frames]})
        )
    return [good[0], tmp_path / "bad.mcap", good[1]]


def results(folder):
    return {
        path.name: [(r["frame"], r["boxes"], r["scores"]) for r in read_lines(path)]
        for path in folder.iterdir()
    }


def test_a_bad_bag_stops_no_other_and_a_second_run_skips_the_finished(blt, bags, tmp_path):
    first = blt("detect", *bags[1:], "--output-dir", tmp_path / "out")
    assert (first.code, "no bag" in first.err) == (1, True)
    (finished,) = (tmp_path / "out").iterdir()
    written = finished.stat().st_mtime_ns
    second = blt("detect", bags[0], bags[2], "--output-dir", tmp_path / "out")
    assert (second.code, second.err.count("skipped"), finished.stat().st_mtime_ns) == (
        0,
        1,
        written,
    )
    assert sorted(map(len, results(tmp_path / "out").values())) == [10, 80]


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback only
    pytest.importorskip("ray")
    from ray.cluster_utils import Cluster

    started = Cluster(
        True,
        head_node_args={"num_cpus": 2, "include_dashboard": False, "object_store_memory": 10**8},
    )
    yield started
    started.shutdown()


def is_writing(process):
    try:
        return any(each.path.endswith(".partial") for each in process.open_files())
    except psutil.Error:
        return False


def test_ray_gives_the_same_results_although_a_worker_is_killed(blt, bags, cluster, tmp_path):
    blt("detect", *bags, "--output-dir", tmp_path / "here")
    command = [
        sys.executable,
        "-m",
        "blt_ros.cli",
        "detect",
        *bags,
        "--output-dir",
        tmp_path / "ray",
        "--ray",
        cluster.address,
    ]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as run:
        writers = []
        while not writers and run.poll() is None:
            time.sleep(0.02)
            if any((tmp_path / "ray").glob("*.partial")):
                writers = list(filter(is_writing, psutil.Process().children(recursive=True)))
        writers[0].kill()
        errors = run.communicate(timeout=300)[1]
    assert (run.returncode, "no bag" in errors) == (1, True), errors
    assert results(tmp_path / "ray") == results(tmp_path / "here")
