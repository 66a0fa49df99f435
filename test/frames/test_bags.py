import shutil
import sqlite3

import numpy as np
import pytest
from support import (
    PERIOD_NS,
    START_NS,
    data_path,
    jpeg_message,
    raw_message,
    read_frames,
    sample_frames,
    write_bag,
)

from blt_ros import InputError

PICTURES = sample_frames()[:8]
RAW = [raw_message(picture, "bgr8") for picture in PICTURES]


def assert_first_pictures(frames):
    for index, frame in enumerate(frames):
        assert (frame.index, frame.stamp_ns, frame.frame_id) == (
            index,
            START_NS + index * PERIOD_NS,
            "front",
        )
        np.testing.assert_array_equal(frame.decode(), PICTURES[index])


KINDS = [
    ("mcap", None),
    ("mcap", "STORAGE"),
    ("mcap", "FILE"),
    ("sqlite3", None),
    ("sqlite3", "MESSAGE"),
    ("sqlite3", "FILE"),
    ("ros1", None),
    ("ros1", "LZ4"),
]


def bag_and_file(folder, storage, compression):
    bag = write_bag(
        folder / ("drive.bag" if storage == "ros1" else "drive"),
        {"/cam": RAW},
        storage,
        compression,
    )
    return bag, bag if bag.is_file() else next(bag.glob("drive*"))


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_reads_every_storage_as_a_folder_and_as_a_bare_file(tmp_path, storage, compression):
    for path in bag_and_file(tmp_path, storage, compression):
        frames, damage = read_frames(path)
        assert (len(frames), damage) == (8, "")
        assert_first_pictures(frames)


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_a_bag_cut_short_gives_what_it_holds_and_stays_as_it_is(tmp_path, storage, compression):
    bag, file = bag_and_file(tmp_path, storage, compression)
    kept = file.read_bytes()[: file.stat().st_size * 6 // 10]
    file.write_bytes(kept)
    if bag.is_dir():
        (bag / "metadata.yaml").unlink()
    frames, damage = read_frames(bag)
    assert 3 <= len(frames) <= 5
    assert "cut short" in damage
    assert_first_pictures(frames)
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [kept]


def test_messages_in_sqlites_log_are_not_lost(tmp_path):
    _, file = bag_and_file(tmp_path, "sqlite3", None)
    recorder = sqlite3.connect(file, isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute("PRAGMA wal_autocheckpoint = 0")
    recorder.execute(
        "INSERT INTO messages SELECT id + 8, topic_id, timestamp + 1e9, data FROM messages"
    )
    killed = shutil.copytree(
        file.parent, tmp_path / "killed", ignore=shutil.ignore_patterns("*.yaml")
    )
    recorder.close()
    frames, damage = read_frames(killed)
    assert len(frames) == 16
    assert "not closed properly" in damage


def test_split_files_without_metadata_are_read_in_order(tmp_path):
    (tmp_path / "split").mkdir()
    for number, message in zip((2, 9, 10), RAW, strict=False):
        part = write_bag(tmp_path / f"part{number}", {"/cam": [message]})
        next(part.glob("*.mcap")).rename(tmp_path / "split" / f"drive_{number}.mcap")
    frames, _ = read_frames(tmp_path / "split")
    np.testing.assert_array_equal([frame.decode() for frame in frames], PICTURES[:3])
    assert (
        "part2.mcap is missing"
        in read_frames(shutil.copytree(tmp_path / "split", tmp_path / "part2", dirs_exist_ok=True))[
            1
        ]
    )


def test_topics_are_listed_and_chosen(tmp_path):
    bag = write_bag(
        tmp_path / "two", {"/front": RAW[:2], "/rear/compressed": [jpeg_message(PICTURES[0])]}
    )
    with pytest.raises(
        InputError, match=r"--topic: /front \(2 frames\), /rear/compressed \(1 frames\)"
    ):
        read_frames(bag)
    with pytest.raises(InputError, match="no image topic /left; it has /front"):
        read_frames(bag, ["/left"])
    assert [frame.topic for frame in read_frames(bag, ["rear/compressed"])[0]] == [
        "/rear/compressed"
    ]
    assert len(read_frames(bag, ["/front", "/rear/compressed"])[0]) == 3


@pytest.mark.parametrize("name", ["x.mcap", "x.db3", "x.bag", "x.db3.zstd"])
@pytest.mark.parametrize("content", [b"", b"not a bag at all, just text" * 9])
def test_a_file_that_is_no_bag_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="no bag"):
        read_frames(tmp_path / name)


@pytest.mark.parametrize("name", ["mcap_no_images", "mcap_no_metadata", "sqlite_split_no_images"])
def test_other_peoples_bags_without_images(name):
    with pytest.raises(InputError, match="has no image topic, only "):
        read_frames(data_path(f"bags/{name}"))


@pytest.mark.parametrize("name", ["aruco_images", "raw", "compressed", "compressedDepth"])
def test_other_peoples_ros1_bags(name):
    from rosbags.rosbag1 import Reader

    path = data_path(f"bags/{name}.bag")
    with Reader(path) as bag:
        counts = {
            topic: info.msgcount
            for topic, info in bag.topics.items()
            if info.msgtype.endswith("Image")
        }
    frames, damage = read_frames(path, list(counts))
    assert (len(frames), damage) == (sum(counts.values()), "")
    for frame in frames:
        if (
            "Depth" in getattr(frame.message, "format", "")
            or getattr(frame.message, "encoding", "") == "32FC1"
        ):
            with pytest.raises(InputError, match="not a camera picture"):
                frame.decode()
        else:
            assert frame.decode().std() > 1
