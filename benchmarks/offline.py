"""Times PCMAD, and `blt detect` on 1080p bags; measures its memory on a longer bag."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from itertools import cycle, islice
from pathlib import Path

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
# A child's peak memory counts its parent's, so a small parent starts it.
PEAK_OF = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"
)


def write_bag(path: Path, pictures: list[Array], kind: str, count: int) -> Path:
    store = typestore()
    header = store.types["std_msgs/msg/Header"](
        store.types["builtin_interfaces/msg/Time"](1, 0), "front"
    )
    fields = [
        (1080, 1920, "bgr8", 0, 5760, each.ravel())
        if kind == IMAGE
        else ("jpeg", cv2.imencode(".jpg", each)[1].ravel())
        for each in pictures
    ]
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        connection = bag.add_connection("/camera", kind, typestore=store)
        for index, values in enumerate(islice(cycle(fields), count)):
            bag.write(
                connection,
                index * 10**8,
                store.serialize_cdr(store.types[kind](header, *values), kind),
            )
    os.sync()
    return path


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


def time_bags(detector: Detector, pictures: list[Array], folder: Path) -> None:
    for kind in COMPRESSED_IMAGE, IMAGE:
        bag = write_bag(folder / kind.split("/")[-1], pictures, kind, FRAMES)
        decoded = [frame.decode() for frame in open_input(bag).frames()]
        detector(decoded[0])
        started = time.perf_counter()
        for picture in decoded:
            detector(picture)
        bare = FRAMES / (time.perf_counter() - started)
        started, cpu = time.perf_counter(), time.process_time()
        run(detector, [open_input(bag)], [folder / "out.jsonl"])
        seconds = time.perf_counter() - started
        print(
            f"{bag.name}: {FRAMES / seconds:.1f} frames a second, "
            f"{100 * FRAMES / seconds / bare:.0f}% of "
            f"the bare detector's {bare:.1f}; "
            f"{(time.process_time() - cpu) / seconds:.2f} cores busy"
        )
    for count in FRAMES, 10 * FRAMES:
        bag = write_bag(folder / str(count), pictures, COMPRESSED_IMAGE, count)
        blt = [sys.executable, "-m", "blt_ros.cli", "detect", bag, "-o", folder / f"{count}.jsonl"]
        peak = float(subprocess.check_output([sys.executable, "-c", PEAK_OF, *map(str, blt)]))
        print(f"peak memory on {count} frames: {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    frames = islice(open_input(parser.parse_args().video).frames(), FRAMES)
    loaded = Detector()
    loaded.warm_up()
    time_pcmad(loaded)
    with tempfile.TemporaryDirectory() as scratch:
        time_bags(
            loaded, [cv2.resize(frame.decode(), (1920, 1080)) for frame in frames], Path(scratch)
        )
