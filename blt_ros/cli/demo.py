"""`make demo`: starts the real node, plays a recording into it, and shows what came back."""

from __future__ import annotations

import argparse
import statistics
import sys
from pathlib import Path
from typing import Any

from blt_ros.cli import guarded
from blt_ros.errors import InputError
from blt_ros.frames.encodings import IMAGE, stamp_ns, to_bgr
from blt_ros.frames.inputs import list_input, open_input
from blt_ros.frames.recording import Recording
from blt_ros.outputs.formats import check_outputs, open_writer
from blt_ros.outputs.messages import DETECTIONS
from blt_ros.outputs.writer import Processed
from blt_ros.pipeline.outcome import Outcome, Status
from blt_ros.pipeline.result import STAGES
from blt_ros.ros.conversions import message_type
from blt_ros.ros.local import keep_local, running_node

_DEBUG_PATIENCE_S = 10.0


def _play(recording: Recording, output: Path) -> list[Any]:
    from blt_ros.ros.replay import Player

    player = Player()
    latest: dict[str, Any] = {}
    for topic, kind in ("detections", DETECTIONS), ("debug_image", IMAGE):
        player.create_subscription(
            message_type(kind), topic, lambda m, t=topic: latest.update({t: m}), 10
        )
    writer, timings = open_writer(output, [recording]), []
    try:
        for frame in player.play(recording, rate=None):
            timing = player.timing
            if not (timing.detections or Status(timing.status).can_say_nobody):
                print(f"frame {frame.index:4}: {timing.detail}")
                continue

            def answered(wanted: int = frame.stamp_ns) -> bool:
                return sum(stamp_ns(each.header) == wanted for each in latest.values()) == 2

            if not player.wait_for(answered, _DEBUG_PATIENCE_S):
                raise InputError(f"the node's results for frame {frame.index} did not arrive")
            boxes = " ".join(map(_described, latest["detections"].detections))
            print(
                f"frame {frame.index:4}: {timing.total_ms:5.1f} ms, "
                f"{timing.detections} people {boxes}"
            )
            writer.write(Processed(frame, to_bgr(latest["debug_image"]), Outcome(Status.OK)))
            timings.append(timing)
    finally:
        writer.close()
    writer.finish()
    return timings


def _described(detection: Any) -> str:
    centre = detection.bbox.center.position
    return f"({centre.x:.0f},{centre.y:.0f}) {detection.results[0].hypothesis.score:.2f}"


def _demo(source: Path, folder: Path, topic: str) -> int:
    recording = open_input(source, [topic] if topic else [])
    output = (
        folder / f"{source.resolve().stem}-annotated{'.jpg' if recording.count == 1 else '.mp4'}"
    )
    check_outputs([output], [list_input(source)], overwrite=True)
    keep_local()  # before anything imports rclpy
    from blt_ros.ros.process import prefer_shared_memory, ros_context

    prefer_shared_memory()
    with running_node("use_sim_time:=true"), ros_context([]):
        timings = _play(recording, output)
    if not timings:
        raise InputError(f"no frame of {source} was usable")
    print(
        f"\n{sum(each.detections for each in timings)} detections in {len(timings)} frames. "
        "Median times:"
    )
    for stage in (*STAGES, "total"):
        median = statistics.median(getattr(each, f"{stage}_ms") for each in timings)
        print(f"  {stage.replace('_', ' '):13}{median:6.1f} ms")
    print(f"wrote {output}")
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--topic", default="")
    given = parser.parse_args()
    sys.exit(guarded(lambda: _demo(given.input, given.folder, given.topic)))
