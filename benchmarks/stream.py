"""The figures of docs/tracking.md: accuracy and speed on video, and people who appear suddenly."""

from __future__ import annotations

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from clips import Clip, camvid, jaad
from comparison import LOWEST_SCORE, PEER_MIN_SCORE, add_data, add_peer
from identities import changes_and_gaps
from tables import print_header, print_row

from blt_ros import Detector
from blt_ros.evaluation import scoring
from blt_ros.evaluation.predictions import Prediction
from blt_ros.pipeline.boxes import Array, as_boxes, ious, with_aspect
from blt_ros.pipeline.detections import Detections
from blt_ros.settings import Settings

PEER = "YOLO11n"
NEAR = 250  # pixels

Found = dict[str, dict[int, Detections]]  # by clip, then by frame
Turn = tuple[Detector, bool, int]  # whether it tracks, and the step between its frames
Serves = Callable[[int], bool]  # whether the frame with this index reaches the detector

_LOTS = np.random.default_rng(0).random(10_000)
RATES: dict[str, Serves] = {
    "30 Hz": lambda _: True,
    "10 Hz": lambda index: index % 3 == 0,
    "30 Hz, 30% dropped": lambda index: _LOTS[index] >= 0.3,
}


def peer_boxes(clip: Clip, peer: Detector, cache: Path) -> list[tuple[list, list]]:
    """The boxes and scores of each frame. The peer is slow, so they are kept."""
    path = cache / f"{clip.name}.json"
    if not path.exists():
        results = (peer(picture) for _, picture in clip.frames())
        path.write_text(json.dumps([(r.boxes.tolist(), r.scores.tolist()) for r in results]))
    return json.loads(path.read_text())


def play(
    clips: list[Clip], rates: dict[str, Serves], ours: Detector, peer: Detector, cache: Path
) -> dict[tuple[str, str], Found]:
    """What each system finds at each rate.

    The peer's tracker is ours. Its scores run lower than ours, so their square roots are used.
    """
    found: dict[tuple[str, str], Found] = defaultdict(lambda: defaultdict(dict))
    latest: list[tuple[list, list]] = [([], [])]
    replayed = Detector(second_stage=lambda _: latest[0], full_frame=True, min_score=LOWEST_SCORE)
    for clip in clips:
        stored = peer_boxes(clip, peer, cache)
        systems = {"blt_ros": ours, PEER: replayed}
        streams = {
            (r, s): systems[s].for_another_camera(video=True) for r in rates for s in systems
        }
        for index, (stamp, picture) in enumerate(clip.frames()):
            latest[0] = stored[index][0], np.sqrt(stored[index][1]).tolist()
            alone = {name: detector(picture).detections for name, detector in systems.items()}
            for (rate, name), stream in streams.items():
                if rates[rate](index):
                    tracked = stream(picture, stamp).detections
                    found[rate, f"{name}, single frames"][clip.name][index] = alone[name]
                    found[rate, f"{name}, tracking"][clip.name][index] = tracked
    return found


def describe(clips: list[Clip], found: Found, min_score: float) -> list[object]:
    truth = [clip.truth[index] for clip in clips for index in found[clip.name]]
    seen = [Prediction(each) for clip in clips for each in found[clip.name].values()]
    figures = scoring.score(truth, seen, True, min_score)
    counts = [
        changes_and_gaps(
            clip.people, {n: each[each.scores >= min_score] for n, each in found[clip.name].items()}
        )
        for clip in clips
        if clip.people is not None
    ]
    changes, gaps = np.sum(counts, axis=0) if counts else ("", "")
    interval = " ({:.0f}-{:.0f})".format(*figures["intervals"]["reasonable"]) * (len(clips) > 1)
    return [
        f"{figures['reasonable']:.1f}{interval}",
        f"{figures['missed']['reasonable']:.1f}",
        f"{figures['false_positives_per_image']:.2f}",
        "" if seen[0].found.ids is None else changes,
        gaps,
    ]


def accuracy(data: Path, ours: Detector, peer: Detector, cache: Path) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    ours.change(min_score=LOWEST_SCORE)
    peer.change(min_score=LOWEST_SCORE)
    print_header("Footage", "System", "MR⁻² (95%)", "Missed %", "FPPI", "Id changes", "Gaps")
    sets = {"JAAD": (jaad(data), RATES), "CamVid": (camvid(data), {"15 Hz": RATES["30 Hz"]})}
    for name, (clips, rates) in sets.items():
        for (rate, system), found in play(clips, rates, ours, peer, cache).items():
            min_score = PEER_MIN_SCORE**0.5 if PEER in system else Settings.min_score
            print_row(f"{name}, {rate}", system, *describe(clips, found, min_score))


def full_hd(data: Path) -> list[Clip]:
    return [clip for clip in jaad(data) if clip.truth[0].size_wh == (1920, 1080)]


def take_turns(clips: list[Clip], systems: dict[str, Turn]) -> dict[str, list[float]]:
    """A second of video at a time, so that all meet the same machine. Gives each frame's ms."""
    times: dict[str, list[float]] = defaultdict(list)
    for clip in clips:
        frames = clip.frames()
        cameras = {name: each.for_another_camera(video=v) for name, (each, v, _) in systems.items()}
        while second := list(islice(frames, 30)):
            for name, (_, _, step) in systems.items():
                for stamp, picture in second[::step]:
                    started = time.perf_counter()
                    cameras[name](picture, stamp)
                    times[name].append((time.perf_counter() - started) * 1e3)
    return times


def speed(data: Path, ours: Detector, peer: Detector) -> None:
    """An untimed pass comes first, in which the runtime compiles the sizes that recur."""
    clips = full_hd(data)
    take_turns(clips, {"ours": (ours, False, 5)})
    take_turns(clips[:1], {"ours": (ours, True, 1), PEER: (peer, False, 30)})
    systems = {
        "blt_ros, tracking at 30 Hz": (ours, True, 1),
        "blt_ros, tracking at 10 Hz": (ours, True, 3),
        "blt_ros, single frames": (ours, False, 5),
        PEER: (peer, False, 10),
    }
    times = take_turns(clips, systems)
    print_header("System", "Frames", "Mean ms", "Median", "p99", "Times as fast as the peer")
    for name, each in times.items():
        cells = np.mean(each), *np.percentile(each, [50, 99]), np.mean(times[PEER]) / np.mean(each)
        print_row(name, len(each), *(f"{cell:.1f}" for cell in cells))


def cut_outs(data: Path) -> Iterator[tuple[Array, Array]]:
    """The pixels and mask of each Penn-Fudan picture's largest person."""
    for path in sorted((data / "penn-fudan/PNGImages").glob("*.png")):
        people = cv2.imread(str(data / f"penn-fudan/PedMasks/{path.stem}_mask.png"), 0)
        mask = (people == np.bincount(people[people > 0]).argmax()).astype(np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        window = slice(y, y + height), slice(x, x + width)
        yield cv2.imread(str(path))[window], mask[window]


def pasted(picture: Array, person: tuple[Array, Array], box: Array) -> Array:
    x1, y1, x2, y2 = box
    pixels, mask = (
        cv2.resize(each, (x2 - x1, y2 - y1), None, 0, 0, cv2.INTER_AREA) for each in person
    )
    picture = picture.copy()
    np.copyto(picture[y1:y2, x1:x2], pixels, where=mask[..., None] > 0)
    return picture


def newcomers(data: Path, ours: Detector) -> None:
    """Every fifth frame, someone else appears somewhere else, and stays for four frames."""
    rng, people, trials = np.random.default_rng(0), list(cut_outs(data)), []

    def shows(found: Detections, box: Array) -> bool:
        return bool((ious(with_aspect(as_boxes(box)), with_aspect(found.boxes)) >= 0.5).any())

    for clip in full_hd(data):
        frames, stream = clip.frames(), ours.for_another_camera(video=True)
        while len(five := list(islice(frames, 5))) == 5:
            stream(five[0][1], five[0][0])
            person = people[len(trials) % len(people)]
            height = int(rng.uniform(NEAR, 800) if len(trials) % 2 else rng.uniform(50, NEAR))
            width = height * person[1].shape[1] // person[1].shape[0]
            x, y = rng.integers(1920 - width), int(rng.uniform(650, 750) - 0.6 * height)
            box = np.array([x, y, x + width, y + height])
            shown = [(pasted(picture, person, box), stamp) for stamp, picture in five[1:]]
            seen = [shows(stream(*each).detections, box) for each in shown]
            trials.append((shows(ours(shown[0][0]).detections, box), height, seen[0], any(seen)))
    findable, height, at_once, in_time = np.array(trials).T
    near, everyone = (findable > 0) & (height >= NEAR), findable > 0
    print(
        f"Of {len(trials)} people pasted, a single picture shows {everyone.sum()}. Of these, "
        f"{in_time[everyone].mean():.1%} are published within 100 ms, and "
        f"{at_once[near].mean():.1%} of the {near.sum()} over {NEAR} px at once."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed", "newcomers"])
    add_data(parser)
    add_peer(parser)
    parser.add_argument("--cache", type=Path, default=Path("build/peer"), help="for its boxes")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    ours = Detector(threads=arguments.threads)
    ours.warm_up()
    peer = Detector(
        second_stage=arguments.peer,
        full_frame=True,
        min_score=PEER_MIN_SCORE,
        threads=arguments.threads,
    )
    if arguments.part == "accuracy":
        accuracy(arguments.data, ours, peer, arguments.cache)
    elif arguments.part == "speed":
        speed(arguments.data, ours, peer)
    else:
        newcomers(arguments.data, ours)
