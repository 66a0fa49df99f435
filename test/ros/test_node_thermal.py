import numpy as np
from support import (
    WALKERS,
    finds,
    in_the_dark,
    jpeg_message,
    raw_message,
    read_lines,
    street,
    warm,
    write_bag,
)

from blt_ros.frames.encodings import stamp_ns

WARN = 1


def test_a_two_topic_bag_gives_the_same_boxes_live_and_offline(bench, blt, tmp_path):
    moved = [np.roll(street(), 2 * step, axis=1) for step in range(6)]
    topics = {
        "/cam": [jpeg_message(in_the_dark(frame)) for frame in moved],
        "/ir": [raw_message(warm(f)[::2, ::2].astype(np.uint16) + 7000, "16UC1") for f in moved],
    }
    bag = write_bag(tmp_path / "drive", topics)
    blt("detect", bag, "--thermal", "/ir", "-o", tmp_path / "offline.jsonl")
    offline = read_lines(tmp_path / "offline.jsonl")
    bench.start("use_sim_time:=true")
    bench.listen()
    bench.replay(bag, "--thermal", "/ir", "--lockstep")
    timings = bench.heard["timing"]
    assert [stamp_ns(each.header) for each in timings] == [record["stamp_ns"] for record in offline]
    assert finds(bench.boxes(timings[0]), WALKERS)
    for timing, record in zip(timings, offline, strict=True):
        np.testing.assert_allclose(bench.boxes(timing), record["boxes"], atol=0.0051)


def test_carries_on_and_says_so_when_either_stream_stops(bench):
    bench.start("frozen_after_s:=0", "stale_after_s:=0", ros_arguments=["-r", "thermal:=flir"])
    bench.listen(debug=True)
    colour, thermal = bench.camera(), bench.camera("flir")
    heat = bench.image(warm(street())[::2, ::2])
    heat.header.frame_id = "flir"
    dark = bench.image(in_the_dark(street()))

    def finds_them_in_the_dark():
        heat.header.stamp = dark.header.stamp = bench.node.get_clock().now().to_msg()
        thermal.publish(heat)
        return finds(bench.boxes(bench.ask(colour, dark)), WALKERS)

    # A new connection's first frame can take longer than the node waits for a partner.
    bench.until(finds_them_in_the_dark)

    def streams_until_it_warns(publisher, frame, text):
        def warns():
            frame.header.stamp = bench.node.get_clock().now().to_msg()
            bench.ask(publisher, frame)
            bench.pause(0.1)
            status = bench.statuses.get("stream")
            return status and status.level[0] == WARN and text in status.message

        bench.statuses.clear()
        bench.until(warns)
        return bench.heard["timing"][-1]

    alone = streams_until_it_warns(colour, bench.image(street()), "ran on colour alone")
    assert finds(bench.boxes(alone), WALKERS)

    alone = streams_until_it_warns(thermal, heat, "ran on thermal alone")
    assert (alone.status, alone.header.frame_id) == (alone.OK, "front")
    assert finds(bench.boxes(alone), WALKERS)
    drawn = bench.heard["debug_image"]
    bench.until(lambda: drawn and drawn[-1].header == alone.header)
    assert np.frombuffer(drawn[-1].data, np.uint8).mean() > 10


def test_a_frozen_thermal_stream_is_left_out(bench):
    bench.start("frozen_after_s:=0.2", "stale_after_s:=0", ros_arguments=["-r", "thermal:=flir"])
    bench.listen()
    colour, thermal = bench.camera(), bench.camera("flir")

    def says_frozen():
        frame = bench.image(np.roll(street(), len(bench.heard["timing"]), axis=1))
        thermal.publish(bench.image(warm(street())[::2, ::2], frame.header.stamp))
        bench.ask(colour, frame)
        bench.pause(0.1)
        status = bench.statuses.get("stream")
        return status and "colour alone: thermal: the stream is frozen" in status.message

    bench.until(says_frozen)
