import time

import numpy as np
import pytest
from support import START_NS, jpeg_message, raw_message, read_lines, sample_frames, write_bag

from blt_ros.frames.encodings import stamp_ns


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_live_and_offline_results_on_one_bag_are_identical(bench, blt, tmp_path, storage):
    frames = [*sample_frames()[:5], sample_frames()[5] * 0, *sample_frames()[6:12]]
    messages = [
        jpeg_message(f) if storage == "mcap" else raw_message(f[..., ::-1].copy(), "rgb8")
        for f in frames
    ]
    messages[2].data = messages[2].data[:99]
    bag = write_bag(
        tmp_path / ("drive.bag" if storage == "ros1" else "drive"), {"/cam": messages}, storage
    )
    blt("detect", bag, "-o", tmp_path / "offline.jsonl")
    offline = read_lines(tmp_path / "offline.jsonl")
    bench.start("use_sim_time:=true")
    bench.listen()
    bench.replay(bag, "--lockstep")
    timings = bench.heard["timing"]
    assert [stamp_ns(each.header) for each in timings] == [record["stamp_ns"] for record in offline]
    assert [each.detail for each in timings] == [record.get("error", "") for record in offline]
    assert len(bench.heard["detections"]) == 10
    for timing, record in zip(timings, offline, strict=True):
        if "boxes" in record:
            np.testing.assert_allclose(bench.boxes(timing), record["boxes"], atol=0.0051)


def test_plays_at_the_recorded_rate_with_a_clock(bench, tmp_path):
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import CompressedImage

    bag = write_bag(
        tmp_path / "drive", {"/cam": [jpeg_message(each) for each in sample_frames()[:11]]}
    )
    arrivals, clocks = [], []
    bench.node.create_subscription(
        CompressedImage, "image", lambda _: arrivals.append(time.monotonic()), 20
    )
    bench.node.create_subscription(Clock, "/clock", clocks.append, 200)
    bench.replay(bag, "--rate", "0.5")
    assert len(arrivals) == 11
    assert arrivals[-1] - arrivals[0] > 1.5
    assert clocks[-1].clock.sec == START_NS // 10**9 + 1
