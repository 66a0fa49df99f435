import os
from collections import Counter
from pathlib import Path

import cv2
import pytest
from support import jpeg_message, read_lines, small_frames, write_bag, write_video

from blt_ros.frames.folders import files_in
from blt_ros.frames.inputs import list_input


def pictures(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(root / name), small_frames()[0])


def names_in(folder):
    return [str(file.relative_to(folder)) for file in files_in(folder, {".jpg"})]


@pytest.fixture
def linked(tmp_path):
    pictures(tmp_path, "drive/a/1.jpg", "disk/b/2.jpg", "disk/b/deep/3.jpg", "neighbour.jpg")
    (tmp_path / "drive/b").symlink_to(tmp_path / "disk/b")
    return tmp_path / "drive"


def test_pictures_behind_a_link_are_detected_in_and_watched_for_changes(blt, linked, tmp_path):
    def sources():
        assert blt("detect", linked, "--output-dir", tmp_path / "out").code == 0
        (output,) = (tmp_path / "out").glob("*.jsonl")
        return [str(Path(line["source"]).relative_to(linked)) for line in read_lines(output)]

    assert sources() == ["a/1.jpg", "b/2.jpg", "b/deep/3.jpg"]
    pictures(tmp_path, "disk/b/deep/4.jpg")
    assert sources() == ["a/1.jpg", "b/2.jpg", "b/deep/3.jpg", "b/deep/4.jpg"]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("drive/a/up", "drive"),
        ("drive/above", "."),
        ("drive/0-latest", "drive/a"),
        ("drive/c", "disk/b"),
        ("drive/itself", "drive/itself"),
        ("disk/b/back", "drive"),
        ("disk/b/up", "disk"),
    ],
)
def test_loops_and_second_names_give_each_picture_once(linked, tmp_path, link, target):
    (tmp_path / link).symlink_to(tmp_path / target)
    assert names_in(linked) == ["a/1.jpg", "b/2.jpg", "b/deep/3.jpg"]


def test_a_link_to_a_missing_disk_is_named_once(linked, tmp_path, caplog):
    (tmp_path / "disk").rename(tmp_path / "unmounted")
    assert names_in(linked) == names_in(linked) == ["a/1.jpg"]
    assert caplog.messages == [f"{linked}/b is a link to {tmp_path}/disk/b, which is not there"]


def test_videos_behind_a_link_are_inputs(tmp_path):
    for name in "videos/a.mp4", "disk/b.mp4":
        (tmp_path / name).parent.mkdir()
        write_video(tmp_path / name, small_frames()[:1])
    (tmp_path / "videos/more").symlink_to(tmp_path / "disk")
    expected = [tmp_path / "videos/a.mp4", tmp_path / "videos/more/b.mp4"]
    assert list_input(tmp_path / "videos").inputs == expected


def test_an_output_may_not_replace_a_picture_behind_a_link(blt, linked, tmp_path):
    run = blt("detect", linked, "-o", tmp_path / "disk/b/2.jpg", "--overwrite")
    assert (run.code, "would change the input" in run.err) == (1, True)


@pytest.mark.parametrize("output", ["-o {}/all.jsonl", "--output-dir {}/out --format mp4"])
def test_a_folder_of_inputs_is_listed_once(blt, tmp_path, monkeypatch, output):
    (fleet := tmp_path / "fleet").mkdir()
    for name in "a.bag", "b.bag":
        write_bag(fleet / name, {"/cam": [jpeg_message(small_frames()[0])]}, "ros1")
    write_video(fleet / "preview.mp4", small_frames()[:1])
    listed, scandir = Counter(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.update([str(path)]) or scandir(path))
    assert blt("detect", fleet, *output.format(fleet).split()).code == 0
    assert listed[str(fleet)] == 1
