import os
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from support import (
    PERIOD_NS,
    SAMPLE,
    read_frames,
    sample_frames,
    small_frames,
    which_frame,
    write_video,
)

from blt_ros import InputError
from blt_ros.frames.files import read_video_frames
from blt_ros.frames.inputs import open_input

KINDS = {
    "h264.mkv": {},
    "h264.ts": {"bf": "0"},
    "h264.mp4": {"container": {"movflags": "faststart"}},
    "open_gop.mkv": {"x264opts": "open-gop=1"},
    "h265.mkv": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9", "crf": "20"},
    "mpeg2.ts": {"codec": "mpeg2video"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.mkv": {"codec": "mjpeg"},
}


@pytest.fixture(scope="module", params=KINDS)
def video(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / request.param
    return write_video(path, small_frames(), **KINDS[request.param])


def shown(frames):
    return [which_frame(frame.decode) for frame in frames]


def ffmpeg(*words):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    subprocess.run(["ffmpeg", "-v", "error", *map(str, words)], check=True)


def test_a_sound_video_gives_every_frame_at_its_time(video):
    frames, damage = read_frames(video)
    assert (shown(frames), damage) == (list(range(40)), "")
    assert [frame.stamp_ns for frame in frames] == [index * PERIOD_NS for index in range(40)]


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.hevc", "libx265")])
def test_a_raw_stream_is_timed_by_the_rate_that_it_states(tmp_path, name, codec):
    frames, _ = read_frames(write_video(tmp_path / name, small_frames(), codec))
    assert [frame.stamp_ns for frame in frames] == [index * PERIOD_NS for index in range(40)]


@pytest.mark.parametrize("share", [0.03, 0.25])
def test_a_hole_gives_error_frames_and_then_the_rest(video, tmp_path, share):
    data = bytearray(video.read_bytes())
    start, length = len(data) * 35 // 100, int(len(data) * share)
    data[start : start + length] = bytes(length)
    (tmp_path / video.name).write_bytes(data)
    frames, damage = read_frames(tmp_path / video.name)
    indices = shown(frames)
    assert "is damaged" in damage
    assert None in indices
    assert (indices[:5], indices[-9:]) == (list(range(5)), list(range(31, 40)))
    if video.suffix != ".avi":  # which does not store its frames' times
        assert all(index in (None, place) for place, index in enumerate(indices))


def test_a_video_cut_short_gives_what_it_holds(video, tmp_path):
    data = video.read_bytes()
    (tmp_path / video.name).write_bytes(data[: len(data) * 7 // 10 | 1])
    frames, damage = read_frames(tmp_path / video.name)
    assert "is cut short" in damage
    assert shown(frames)[:15] == list(range(15))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
def test_a_varying_rate_is_no_damage(tmp_path, suffix):
    stamps = [*range(10), *range(40, 70, 3)]
    path = write_video(tmp_path / f"v{suffix}", small_frames()[:20], stamps=stamps, bf="0")
    frames, damage = read_frames(path)
    assert ([frame.stamp_ns / PERIOD_NS for frame in frames], damage) == (stamps, "")


@pytest.mark.parametrize(("trim", "kept"), [(["-ss", 1.3], range(13, 40)), (["-t", 2], range(20))])
def test_a_trimmed_video_is_no_damage(tmp_path, trim, kept):
    whole = write_video(tmp_path / "whole.mp4", small_frames(), bf="0")
    ffmpeg(*trim, "-i", whole, "-c", "copy", tmp_path / "trimmed.mp4")
    frames, damage = read_frames(tmp_path / "trimmed.mp4")
    assert (shown(frames), damage, frames[0].stamp_ns) == (list(kept), "", 0)
    assert open_input(tmp_path / "trimmed.mp4").count == len(kept)


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    silent = write_video(tmp_path / "silent.mp4", small_frames()[:10])
    ffmpeg("-i", silent, "-f", "lavfi", "-i", "sine=d=3", "-c:v", "copy", tmp_path / "v.mkv")
    frames, damage = read_frames(tmp_path / "v.mkv")
    assert (len(frames), damage) == (10, "")


def test_a_piece_of_a_stream_begins_at_its_first_key_frame(tmp_path):
    data = write_video(tmp_path / "whole.ts", small_frames()).read_bytes()
    (tmp_path / "v.ts").write_bytes(data[len(data) // 188 // 6 * 188 :])
    frames, damage = read_frames(tmp_path / "v.ts")
    assert (shown(frames), damage) == (list(range(10, 40)), "")


@pytest.mark.parametrize("second_starts_at", [0, 5, 15])
@pytest.mark.parametrize(
    "options", [{}, {"bf": "0"}, {"codec": "libx265"}, {"codec": "mpeg2video"}], ids=str
)
def test_joined_streams_keep_every_frames_place(tmp_path, options, second_starts_at):
    data, lost = b"", set()
    for first, last, start in (0, 17, 0), (17, 30, second_starts_at), (30, 40, 0):
        # Unless the packet counter happens to run on, FFmpeg doubts the frames before a joint.
        if data and data[-188 + 3] % 16 != 15:
            lost |= {first - 2, first - 1}
        pictures, stamps = small_frames()[first:last], range(start, start + last - first)
        data += write_video(tmp_path / "part.ts", pictures, stamps=stamps, **options).read_bytes()
    (tmp_path / "joined.ts").write_bytes(data)
    frames, damage = read_frames(tmp_path / "joined.ts")
    assert shown(frames) == [None if index in lost else index for index in range(40)]
    assert [frame.stamp_ns for frame in frames] == [index * PERIOD_NS for index in range(40)]
    assert f"only {40 - len(lost)} frames" in damage


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.mp4"), "a#b%d?.mp4", "rtsp:1.mp4"])
def test_any_file_name_opens(tmp_path, name):
    first = next(open_input(shutil.copy(SAMPLE, tmp_path / name)).frames())
    assert cv2.absdiff(first.decode(), sample_frames()[0]).mean() < 2


def test_a_video_filmed_on_its_side_is_turned_upright(tmp_path):
    data = write_video(tmp_path / "v.mp4", small_frames()[:2]).read_bytes()
    level, clockwise = (
        np.array([a, b, 0, c, d], ">i4").tobytes()
        for a, b, c, d in ((65536, 0, 0, 65536), (0, 65536, -65536, 0))
    )
    at = data.index(level, data.index(b"tkhd"))
    (tmp_path / "v.mp4").write_bytes(data[:at] + clockwise + data[at + len(level) :])
    assert which_frame(lambda: np.rot90(read_frames(tmp_path / "v.mp4")[0][0].decode()).copy()) == 0


def test_chosen_frames_are_read_by_their_index(tmp_path):
    path = write_video(tmp_path / "v.mkv", small_frames()[:12])
    pictures = read_video_frames(path, [0, 7, 7, 11, 12])
    assert [which_frame(lambda: next(pictures)) for _ in range(4)] == [0, 7, 7, 11]
    with pytest.raises(InputError, match="ends at frame 12, before frame 12"):
        next(pictures)
