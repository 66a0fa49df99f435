import numpy as np
from sensor_msgs.msg import Image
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
from blt_ros.settings import Settings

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
    bench.start("use_sim_time:=true", "use_thermal:=true")
    bench.listen()
    bench.replay(bag, "--thermal", "/ir", "--lockstep")
    timings = bench.heard["timing"]
    assert [stamp_ns(each.header) for each in timings] == [record["stamp_ns"] for record in offline]
    assert finds(bench.boxes(timings[0]), WALKERS)
    for timing, record in zip(timings, offline, strict=True):
        np.testing.assert_allclose(bench.boxes(timing), record["boxes"], atol=0.0051)


def test_a_topic_that_is_merely_named_thermal_is_not_read(bench, detector):
    bench.start()
    bench.listen()
    thermal = bench.node.create_publisher(Image, "thermal", 10)
    timing = bench.ask(bench.camera(), bench.image(street()))
    assert thermal.get_subscription_count() == 0
    in_colour = detector.for_another_camera(video=True)(street())
    np.testing.assert_allclose(bench.boxes(timing), in_colour.boxes)


def send_until_it_warns(bench, send, text):
    """`send` publishes the next frame and returns its timing message."""

    def warns():
        timing = send()
        status = bench.statuses.get("stream")
        return status and status.level[0] == WARN and text in status.message and timing

    bench.statuses.clear()
    return bench.until(warns)


def test_carries_on_and_says_so_when_either_stream_stops(bench):
    settings = "frozen_after_s:=0", "stale_after_s:=0", "tracking:=false"
    bench.start(*settings, ros_arguments=["-r", "thermal:=flir"])
    bench.listen(debug=True)
    colour, thermal = bench.camera(), bench.camera("flir")

    def heat(stamp=None):
        message = bench.image(warm(street())[::2, ::2], stamp)
        message.header.frame_id = "flir"
        return message

    # The thermal frame is answered alone, so it is there for its partner whatever the load.
    first = bench.ask(thermal, heat())
    dark = bench.image(in_the_dark(street()), first.header.stamp)
    assert finds(bench.boxes(bench.ask(colour, dark)), WALKERS)

    alone = send_until_it_warns(
        bench, lambda: bench.ask(colour, bench.image(street())), "ran on colour alone"
    )
    assert finds(bench.boxes(alone), WALKERS)

    # Any sooner, the next thermal frame could be the last colour frame's late partner.
    bench.pause(5 * Settings().thermal_tolerance_ms / 1e3)
    alone = send_until_it_warns(bench, lambda: bench.ask(thermal, heat()), "ran on thermal alone")
    assert (alone.status, alone.header.frame_id) == (alone.OK, "front")
    assert finds(bench.boxes(alone), WALKERS)
    drawn = bench.heard["debug_image"]
    bench.until(lambda: drawn and drawn[-1].header == alone.header)
    assert np.frombuffer(drawn[-1].data, np.uint8).mean() > 10


def test_a_frozen_thermal_stream_is_left_out(bench):
    bench.start("frozen_after_s:=0.2", "stale_after_s:=0", ros_arguments=["-r", "thermal:=flir"])
    bench.listen()
    colour, thermal = bench.camera(), bench.camera("flir")

    def send():
        frame = bench.image(np.roll(street(), len(bench.heard["timing"]), axis=1))
        thermal.publish(bench.image(warm(street())[::2, ::2], frame.header.stamp))
        return bench.ask(colour, frame)

    timing = send_until_it_warns(bench, send, "on colour alone (thermal is frozen)")
    assert timing.status == timing.OK
