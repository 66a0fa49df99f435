"""Turns unlabelled footage into pictures and a COCO file of model-labelled boxes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from blt_ros.detector import Detector
from blt_ros.errors import InputError
from blt_ros.frames.folders import files_in
from blt_ros.frames.inputs import open_input
from blt_ros.frames.recording import decoded_ahead
from blt_ros.pipeline.boxes import Array

_DOUBTFUL_SCORE = (
    0.15  # from here up to the labeller's score, a box is neither person nor background
)
_UNLABELLED_FRAMES = 1000  # at most, from each recording

_Labels = Iterable[tuple[list[float], bool]]  # boxes, and whether each is ignored


@dataclass(frozen=True)
class FootageLabeller:
    model: Path
    score: float = 0.7  # from which its box is a person
    frames: int = 500  # at most, from each recording
    threads: int = 0

    def label(self, footage: Path, topic: str, cache: Path) -> Path:
        """The label file. A second call finds it in `cache`."""
        detector = Detector(
            second_stage=self.model,
            full_frame=True,
            min_score=min(_DOUBTFUL_SCORE, self.score),
            threads=self.threads,
        )

        def people(bgr: Array) -> _Labels:
            result = detector(bgr)
            return zip(result.boxes.tolist(), (result.scores < self.score).tolist(), strict=True)

        identity = [topic, self.score, self.frames, _version(footage), _version(self.model)]
        credit = f"Model-labelled by {self.model.name}"
        return _as_coco(footage, topic, self.frames, _folder(cache, identity), people, credit)


def unlabelled(footage: Path, topic: str, cache: Path) -> Path:
    """A label file in which each whole frame is ignored."""

    def whole(bgr: Array) -> _Labels:
        return [([0, 0, bgr.shape[1], bgr.shape[0]], True)]

    folder = _folder(cache, [topic, _version(footage)])
    return _as_coco(footage, topic, _UNLABELLED_FRAMES, folder, whole, "Unlabelled")


def _folder(cache: Path, identity: list[Any]) -> Path:
    return cache / f"taught-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"


def _as_coco(
    footage: Path,
    topic: str,
    frames: int,
    folder: Path,
    label: Callable[[Array], _Labels],
    credit: str,
) -> Path:
    recording = open_input(footage, [topic] if topic else [])
    labels = folder / "model_labelled.json"
    if labels.exists():
        return labels
    folder.mkdir(parents=True, exist_ok=True)
    count = recording.count or sum(1 for _ in recording.frames())
    step = -(-count // frames)
    chosen = decoded_ahead(recording.every(step))
    images: list[dict[str, Any]] = []
    boxes: list[dict[str, Any]] = []
    for decoded in tqdm(chosen, "labelling", -(-count // step), disable=None):
        if decoded.pictures is None or (bgr := decoded.pictures.bgr) is None:
            continue
        number = decoded.frame.index
        name = f"{number:08}.jpg"
        (folder / name).write_bytes(cv2.imencode(".jpg", bgr)[1].data)
        images.append({"id": number, "file_name": name, "width": bgr.shape[1], "height": len(bgr)})
        boxes += [
            {
                "image_id": number,
                "category_id": 1,
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "ignore": int(ignored),
            }
            for (x1, y1, x2, y2), ignored in label(bgr)
        ]
    if not images:
        raise InputError(f"{footage} holds no frame that can be read")
    document = {
        "info": {"description": credit},
        "categories": [{"id": 1, "name": "person"}],
        "images": images,
        "annotations": boxes,
    }
    labels.write_text(json.dumps(document))
    return labels


def _version(path: Path) -> list[tuple[str, int]]:
    files = files_in(path) if path.is_dir() else [path]
    return [(str(file.resolve()), file.stat().st_mtime_ns) for file in files if file.exists()]
