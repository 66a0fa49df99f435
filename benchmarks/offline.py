"""Times PCMAD, and `blt detect` on H.264 video and bags; measures its cost on longer inputs."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from blt_ros import Detector
from blt_ros.frames.encodings import COMPRESSED_IMAGE, IMAGE
from blt_ros.frames.inputs import open_input
from blt_ros.offline.run import run
from blt_ros.outputs.bag import typestore
from blt_ros.pipeline.boxes import Array, clip, from_centres
from blt_ros.pipeline.pcmad import pcmad

FRAMES = 200
ROUNDS = 3
SMALL = 320, 180
# A child's peak memory counts its parent's, so a small parent starts it.
COST_OF = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)"
)


def write_bag(
    path: Path, topics: dict[str, list[Array]], kind: str, count: int, rate: int = 10
) -> Path:
    """`count` frames a topic, going round its pictures."""
    store = typestore()
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        streams = {
            bag.add_connection(topic, kind, typestore=store).id: [_fields(p, kind) for p in each]
            for topic, each in topics.items()
        }
        for index, connection in product(range(count), bag.connections):
            time_ns = 10**9 + index * 10**9 // rate
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
            fields = streams[connection.id][index % len(streams[connection.id])]
            message = store.types[kind](store.types["std_msgs/msg/Header"](stamp, "front"), *fields)
            bag.write(connection, time_ns, store.serialize_cdr(message, kind))
    os.sync()
    return path


def _fields(picture: Array, kind: str) -> tuple[Any, ...]:
    if kind == COMPRESSED_IMAGE:
        return "jpeg", cv2.imencode(".jpg", picture)[1].ravel()
    encoding = "bgr8" if picture.ndim == 3 else "mono8"
    return *picture.shape[:2], encoding, 0, picture[0].nbytes, picture.ravel()


def time_pcmad(detector: Detector) -> None:
    rng, cropping = np.random.default_rng(0), detector.stages.second.cropping
    for count in 40, 500:
        tall = np.exp(rng.uniform(np.log(35), np.log(300), (count, 1)))
        centres = np.column_stack([rng.uniform(0, 2048, count), rng.normal(480, 40, count)])
        boxes = clip(from_centres(centres, tall * [0.41, 1]), (2048, 1024))
        times = timeit.repeat(
            lambda boxes=boxes: pcmad(boxes, (2048, 1024), cropping), number=1, repeat=50
        )
        print(f"PCMAD on {count} proposals along a horizon: {np.median(times) * 1e3:.2f} ms")


def time_reading(detector: Detector, path: Path, folder: Path) -> None:
    """A run, in turns with the bare detector on the same frames, decoded beforehand."""
    decoded = [(frame.decode(), frame.stamp_ns) for frame in open_input(path).frames()]

    def bare() -> None:
        camera = detector.for_another_camera(video=True)
        for picture, stamp_ns in decoded:
            camera(picture, stamp_ns)

    def whole() -> None:
        run(detector, [open_input(path)], [folder / "out.jsonl"])

    def cost(call: Callable[[], None]) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        return time.perf_counter() - wall, time.process_time() - cpu

    bare()
    rounds = [[cost(bare), cost(whole)] for _ in range(ROUNDS)]
    (bare_ms, bare_cpu_ms), (ms, cpu_ms) = np.median(rounds, 0) * 1e3 / len(decoded)
    print(
        f"{path.name}: {ms:.1f} ms a frame, and {bare_ms:.1f} for the bare detector, so "
        f"{bare_ms / ms:.0%} of its rate. CPU time: {cpu_ms:.1f} and {bare_cpu_ms:.1f} ms"
    )


def looped(video: Path, laps: int, path: Path) -> Path:
    with av.open(str(path), "w") as target, av.open(str(video)) as source:
        original = source.streams.video[0]
        copy = target.add_stream_from_template(original)
        for lap in range(laps):
            source.seek(0)
            for packet in source.demux(original):
                if packet.size:
                    packet.pts += lap * original.duration
                    packet.dts += lap * original.duration
                    packet.stream = copy
                    target.mux(packet)
    return path


def measure_memory(video: Path, folder: Path) -> None:
    for laps in 1, 10:
        peak = cost_of_detecting(looped(video, laps, folder / f"{laps}-laps.mp4"), ".jsonl")[1]
        print(f"peak memory on {laps} laps of {video.name}: {peak:.0f} MB")


def time_bags(detector: Detector, pictures: list[Array], folder: Path) -> None:
    for kind in COMPRESSED_IMAGE, IMAGE:
        bag = write_bag(folder / kind.split("/")[-1], {"/camera": pictures}, kind, FRAMES)
        time_reading(detector, bag, folder)


def time_an_hour(pictures: list[Array], folder: Path) -> None:
    """Frames this small leave little but the cost of the run itself."""
    small = [cv2.resize(each, SMALL) for each in pictures]
    for minutes in 6, 60:
        video = folder / f"{minutes}.mp4"
        writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), 10, SMALL)
        for picture in islice(cycle(small), minutes * 600):
            writer.write(picture)
        writer.release()
        seconds, peak = cost_of_detecting(video, ".jsonl", ".html")
        print(f"{minutes} minutes of video: {seconds:.0f} CPU seconds, {peak:.0f} MB")


def cost_of_detecting(path: Path, *formats: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    outputs = [f"--output={path.parent / ('of-' + path.name + suffix)}" for suffix in formats]
    blt = [sys.executable, "-m", "blt_ros.cli", "detect", str(path), *outputs]
    seconds, peak = subprocess.check_output([sys.executable, "-c", COST_OF, *blt]).split()
    return float(seconds), float(peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["video", "bags", "memory", "hour", "pcmad"])
    parser.add_argument("video", type=Path, help="H.264 at 1080p")
    parser.add_argument("--threads", type=int, default=0, help="of the timed detector")
    options = parser.parse_args()
    detector = Detector(threads=options.threads)
    detector.warm_up()

    def pictures() -> list[Array]:
        return [frame.decode() for frame in islice(open_input(options.video).frames(), FRAMES)]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measures: dict[str, Callable[[], None]] = {
            "video": lambda: time_reading(detector, options.video, folder),
            "bags": lambda: time_bags(detector, pictures(), folder),
            "memory": lambda: measure_memory(options.video, folder),
            "hour": lambda: time_an_hour(pictures(), folder),
            "pcmad": lambda: time_pcmad(detector),
        }
        measures[options.measure]()


if __name__ == "__main__":
    main()
