"""Makes the sets of near, lying and turned people from pictures that are kept out of training.

Each is a folder with a `labels.json`, in which everyone but the set's subjects is ignored.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from comparison import add_data

from blt_ros.data.labels import Kind, LabelSet, load_pictures
from blt_ros.pipeline.boxes import Array, areas, centres, clip, heights, widths

FRAME = (1920, 1080)
GREY = (114, 114, 114)
PHOTOGRAPHS = 100
FISHEYE_FOCAL = 1920 / np.pi  # equidistant, with 180 degrees across the frame


class Scene(NamedTuple):
    picture: Array
    boxes: Array
    subjects: Array  # which of the boxes must be found


def scenes(labels: LabelSet) -> Iterator[Scene]:
    truth, _ = labels.read_with_pictures()
    for image, picture in zip(truth, load_pictures(truth), strict=True):
        yield Scene(picture, image.boxes, image.kinds == Kind.PEDESTRIAN)


def wide(source: Iterable[Scene], aspect: float) -> Iterator[Scene]:
    for picture, boxes, subjects in source:
        subjects = subjects & (widths(boxes) > aspect * heights(boxes)) & (widths(boxes) >= 50)
        if subjects.any():
            yield Scene(picture, boxes, subjects)


def _tallest(scene: Scene) -> Array:
    return scene.boxes[heights(scene.boxes).argmax()]


def _only_tallest(scene: Scene) -> Array:
    return np.arange(len(scene.boxes)) == heights(scene.boxes).argmax()


def _enlarged(scene: Scene, zoom: float, shift: Array) -> tuple[Array, Array]:
    warp = np.column_stack([np.eye(2) * zoom, shift])
    frame = cv2.warpAffine(scene.picture, warp, FRAME, flags=cv2.INTER_CUBIC, borderValue=GREY)
    return frame, scene.boxes * zoom + np.tile(shift, 2)


def near(scene: Scene, rng: np.random.Generator) -> Scene:
    """The tallest person is 350 to 1,600 px. Everyone at least half in the frame counts."""
    zoom = np.exp(rng.uniform(*np.log((350, 1600)))) / heights(_tallest(scene))
    shift = rng.uniform((0.1, 0.45), (0.9, 0.65)) * FRAME - centres(_tallest(scene)) * zoom
    frame, boxes = _enlarged(scene, zoom, shift)
    return Scene(frame, boxes, areas(clip(boxes, FRAME)) >= 0.5 * areas(boxes))


def close_up(scene: Scene, rng: np.random.Generator, top: float, bottom: float) -> Scene:
    """The frame's height shows the tallest person from `top` to `bottom`, as shares of them."""
    box = _tallest(scene)
    zoom = FRAME[1] / ((bottom - top) * heights(box))
    across = rng.uniform(0.3, 0.7) * FRAME[0] - centres(box)[0] * zoom
    shift = np.array([across, -(box[1] + top * heights(box)) * zoom])
    return Scene(*_enlarged(scene, zoom, shift), _only_tallest(scene))


def _moved(boxes: Array, move: Callable[[Array], Array]) -> Array:
    """The bounds of the ellipse in each box, once its points have moved."""
    angles = np.linspace(0, 2 * np.pi, 32)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    points = move(centres(boxes)[:, None] + circle * (boxes[:, None, 2:] - boxes[:, None, :2]) / 2)
    return np.hstack([points.min(axis=1), points.max(axis=1)])


def rolled(scene: Scene, rng: np.random.Generator) -> Scene:
    """By 15 to 30 degrees, around a person of 80 to 400 px."""
    box, degrees = _tallest(scene), rng.choice([-1, 1]) * rng.uniform(15, 30)
    zoom = np.exp(rng.uniform(*np.log((80, 400)))) / heights(box)
    frame, boxes = _enlarged(scene, zoom, np.divide(FRAME, 2) - centres(box) * zoom)
    warp = cv2.getRotationMatrix2D((FRAME[0] / 2, FRAME[1] / 2), degrees, 1)
    boxes = _moved(boxes, lambda points: points @ warp[:, :2].T + warp[:, 2])
    return Scene(cv2.warpAffine(frame, warp, FRAME, borderValue=GREY), boxes, _only_tallest(scene))


@cache
def _fisheye_rays() -> Array:
    pixels = np.dstack(np.meshgrid(*map(np.arange, FRAME))) + 0.5 - np.divide(FRAME, 2)
    radius = np.linalg.norm(pixels, axis=2, keepdims=True)
    angle = radius / FISHEYE_FOCAL
    return np.dstack([pixels / radius * np.sin(angle), np.cos(angle)]).astype(np.float32)


def at_fisheye_edge(scene: Scene, rng: np.random.Generator) -> Scene:
    """A person 2 to 6 m away and 55 to 75 degrees aside, through a lens tilted down by 20."""
    box = _tallest(scene)
    focal = heights(box) * rng.uniform(2, 6) / 1.7
    aside = np.radians(rng.choice([-1, 1]) * rng.uniform(55, 75))
    turn = cv2.Rodrigues(np.radians([20.0, 0, 0]))[0] @ cv2.Rodrigues(np.array([0, aside, 0]))[0]
    pinhole = np.array([[focal, 0, centres(box)[0]], [0, focal, centres(box)[1]], [0, 0, 1]])

    def bent(points: Array) -> Array:
        rays = np.insert(points, 2, 1, axis=-1) @ (turn @ np.linalg.inv(pinhole)).T
        off_axis = np.linalg.norm(rays[..., :2], axis=-1, keepdims=True)
        radius = FISHEYE_FOCAL * np.arctan2(off_axis, rays[..., 2:])
        return np.divide(FRAME, 2) + rays[..., :2] / off_axis * radius

    seen = cv2.transform(_fisheye_rays(), pinhole @ turn.T)
    across, down = (seen[..., axis] / seen[..., 2].clip(min=1e-3) for axis in (0, 1))
    frame = cv2.remap(scene.picture, across, down, cv2.INTER_LINEAR, borderValue=GREY)
    return Scene(frame, _moved(scene.boxes, bent), _only_tallest(scene))


def _cut_out(scene: Scene) -> tuple[Array, Array]:
    """The first subject and a mask of them, by GrabCut."""
    box = scene.boxes[scene.subjects][0]
    zoom = 200 / widths(box)
    small = cv2.resize(scene.picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    small = cv2.copyMakeBorder(small, 4, 4, 4, 4, cv2.BORDER_REPLICATE)
    left, top, right, bottom = (box * zoom + 4).astype(int).tolist()
    mask, models = np.zeros(small.shape[:2], np.uint8), np.zeros((2, 1, 65))
    cv2.setRNGSeed(0)
    cv2.grabCut(
        small, mask, (left, top, right - left, bottom - top), *models, 3, cv2.GC_INIT_WITH_RECT
    )
    inside = np.s_[top:bottom, left:right]
    return small[inside], (mask[inside] == cv2.GC_PR_FGD).astype(np.float32)


def on_roads(
    lying: Iterable[Scene], roads: Iterable[Scene], rng: np.random.Generator
) -> Iterator[Scene]:
    """People 50 to 200 px long. With a 60 degree lens, 100 px is about 28 m away."""
    cut = map(_cut_out, lying)
    people = [(person, mask) for person, mask in cut if mask.max(axis=0).mean() > 0.85]
    for (person, mask), (frame, others, _) in zip(cycle(people), islice(roads, PHOTOGRAPHS)):
        zoom = np.exp(rng.uniform(*np.log((50, 200)))) / person.shape[1]
        person, mask = (
            cv2.resize(each, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            for each in (person, mask)
        )
        left, top = (rng.uniform((0.3, 0.68), (0.6, 0.78)) * frame.shape[1::-1]).astype(int)
        box = np.array([left, top, left + mask.shape[1], top + len(mask)])
        place = frame[top : box[3], left : box[2]]
        lit = person * min(1, 1.3 * frame.mean() / person.mean())
        place[:] = place + (lit - place) * mask[..., None]
        yield Scene(frame, np.vstack([box, others]), np.arange(len(others) + 1) == 0)


def write(folder: Path, source: Iterable[Scene]) -> None:
    folder.mkdir(parents=True)
    images, annotations = [], []
    for number, (picture, boxes, subjects) in enumerate(source):
        height, width = picture.shape[:2]
        cv2.imwrite(str(folder / f"{number}.jpg"), picture)
        images.append(
            {"id": number, "file_name": f"{number}.jpg", "width": width, "height": height}
        )
        annotations += [
            {
                "image_id": number,
                "category_id": 1,
                "bbox": [*box[:2], *(box[2:] - box[:2])],
                "ignore": not subject,
            }
            for box, subject in zip(clip(boxes, (width, height)), subjects, strict=True)
            if areas(box) > 0
        ]
    categories = [{"id": 1, "name": "person"}]
    document = {"categories": categories, "images": images, "annotations": annotations}
    (folder / "labels.json").write_text(json.dumps(document))


def made_sets(data: Path) -> dict[str, Iterable[Scene]]:
    inria = LabelSet(data / "inria/PICTURES_LABELS_TEST")
    voc = LabelSet(data / "voc2007/Annotations", data / "voc2007/JPEGImages", r"^00\d{3}0$")
    falls = LabelSet(data / "falls/labels/val")

    def from_inria(make: Callable[..., Scene], count: int | None = PHOTOGRAPHS) -> Iterator[Scene]:
        rng = np.random.default_rng(0)
        return (make(scene, rng) for scene in islice(scenes(inria), count))

    return {
        "near": from_inria(near, None),
        "torso": from_inria(partial(close_up, top=0.2, bottom=0.55)),
        "waist-up": from_inria(partial(close_up, top=-0.03, bottom=0.5)),
        "rolled": from_inria(rolled),
        "fisheye": from_inria(at_fisheye_edge),
        "fallen": wide(scenes(falls), 0.8),
        "lying-in-rooms": islice(wide(scenes(LabelSet(data / "rooms/labels")), 1), 0, None, 3),
        "lying-on-roads": on_roads(
            wide(scenes(falls), 1.3), scenes(LabelSet(data / "apollo")), np.random.default_rng(0)
        ),
        "wide": wide(scenes(voc), 1.1),
        "nobody": (scene for scene in scenes(voc) if not len(scene.boxes)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data(parser)
    data = parser.parse_args().data
    for name, source in made_sets(data).items():
        if not (data / name / "labels.json").exists():
            write(data / name, source)
