"""How often the sight check and the frozen check are wrong, and what they cost, as Markdown."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import sight_kinds as kinds
from tables import print_header, print_row

from blt_ros.frames.files import read_image
from blt_ros.frames.folders import files_in
from blt_ros.pipeline.boxes import Array
from blt_ros.stream.frozen import FrozenCheck
from blt_ros.stream.sight import Sight


def video_frames(path: Path, every: int = 1) -> Iterator[Array]:
    video, number = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), 0
    while video.grab():
        if number % every == 0:
            yield video.retrieve()[1]
        number += 1


def frames_in(folder: Path) -> Iterator[Array]:
    yield from map(read_image, files_in(folder, {".jpg", ".jpeg", ".png"}))
    for path in files_in(folder, {".mp4"}):
        yield from video_frames(path, every=10)


def masked(frame: Array) -> tuple[Array, Array]:
    """Up to half of the frame is blacked out from one side, and the mask says so."""
    frame, mask, turns = frame.copy(), np.full((90, 160), 255, np.uint8), kinds.rng.integers(4)
    share = kinds.between(0.2, 0.5)
    for view in np.rot90(frame, turns), np.rot90(mask, turns):
        view[: int(share * len(view))] = 0
    return frame, mask


def print_share(name: str, wrong: list[bool]) -> None:
    print_row(name, f"{sum(wrong)} of {len(wrong)}", f"{100 * np.mean(wrong):.1f}")


def measure_sight(folders: list[Path], count: int) -> None:
    sight, chosen = Sight(), []
    print_header("Real frames", "False alarms", "%")
    for folder in folders:
        if not (frames := list(frames_in(folder))):
            raise SystemExit(f"{folder} holds no JPEG, PNG or MP4 files")
        print_share(folder.name, [sight.impairment(frame) is not None for frame in frames])
        frames = [frame for frame in frames if frame.shape[0] <= 1080 and frame.shape[1] <= 1920]
        chosen += [frames[i] for i in kinds.rng.integers(len(frames), size=count // len(folders))]
    for title, group, sound in (
        ("Generated, sound", kinds.SOUND, True),
        ("Impaired", kinds.IMPAIRED, False),
        ("Impaired, never trained on", kinds.UNTRAINED, False),
    ):
        print_header(title, "False alarms" if sound else "Passed", "%")
        for kind in group:
            frames = (kinds.noisy(kind(frame), kinds.rng.choice([0, 1, 3])) for frame in chosen)
            wrong = [(sight.impairment(frame) is None) != sound for frame in frames]
            print_share(kind.__name__.replace("_", " "), wrong)
        if sound:
            print_share(
                "masked", [sight.impairment(*masked(frame)) is not None for frame in chosen]
            )


def measure_frozen(folders: list[Path]) -> None:
    longest, frames = 0.0, 0
    for path in (path for folder in folders for path in files_in(folder, {".mp4"})):
        check = FrozenCheck()
        for number, frame in enumerate(video_frames(path)):
            longest, frames = max(longest, check.repeating_for_s(frame, number)), frames + 1
    print(f"\nThe longest repeat in {frames} frames of live video: {longest:g} frames.")


def measure_time(folder: Path) -> None:
    first = cv2.resize(next(frames_in(folder)), (1920, 1080))
    frames = [kinds.noisy(first, 2) for _ in range(24)]
    start, sight = time.process_time(), Sight()
    sight.impairment(first)
    print(f"\nStart: {1e3 * (time.process_time() - start):.0f} ms of CPU time.")
    check = FrozenCheck()
    calls: dict[str, Callable[[Array], object]] = {
        "Sight": sight.impairment,
        "Frozen": lambda frame: check.repeating_for_s(frame, 0),
    }
    for name, call in calls.items():
        for cache, pictures in ("in", frames[:1]), ("out of", frames):
            times = []
            for number in range(500):
                start = time.perf_counter()
                call(pictures[number % len(pictures)])
                times.append(time.perf_counter() - start)
            print(
                f"{name}, 1080p, frame {cache} the cache: median {1e3 * np.median(times):.3f} ms."
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["sight", "frozen", "time"])
    parser.add_argument("folders", type=Path, nargs="+", help="of sound pictures and MP4 videos")
    parser.add_argument("--frames", type=int, default=200, help="of each generated kind")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    if options.measure == "sight":
        measure_sight(options.folders, options.frames)
    elif options.measure == "frozen":
        measure_frozen(options.folders)
    else:
        measure_time(options.folders[0])


if __name__ == "__main__":
    main()
