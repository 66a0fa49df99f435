"""Detections for each labelled image: from a result file, or from running the detector."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from blt_ros.detector import Detector
from blt_ros.errors import InputError, reading
from blt_ros.evaluation.labels import LabelledImage, load_pictures
from blt_ros.evaluation.labels.pictures import NameIndex
from blt_ros.frames.files import read_thermal
from blt_ros.outputs.json_lines import FORMAT_VERSION
from blt_ros.pipeline.boxes import Array, Scored, as_boxes, from_xywh


@dataclass(frozen=True)
class Seen:
    """One image's detections and, from our own pipeline, what the second stage was shown."""

    found: Scored
    mrois: Array | None = None
    processed_share: float = 0.0
    total_ms: float | None = None


def as_labelled(image: LabelledImage, picture: Array) -> Array:
    """Undo a stretch of the stored picture, so that it fits its labels."""
    if image.size_wh is None or image.size_wh == picture.shape[1::-1]:
        return picture
    return cv2.resize(picture, image.size_wh, interpolation=cv2.INTER_CUBIC)


def run_detector(detector: Detector, truth: list[LabelledImage]) -> list[Seen]:
    if detector.settings.tracking:
        return _run_with_tracks(detector, truth)
    pictures = tqdm(load_pictures(truth), total=len(truth), unit="image", disable=None)
    seen, sizes = [], set()
    for image, stored in zip(truth, pictures, strict=True):
        picture = as_labelled(image, stored)
        each = _seen(detector, picture, image)
        # A size's first frame includes compiling the model for it.
        seen.append(each if picture.shape in sizes else replace(each, total_ms=None))
        sizes.add(picture.shape)
    return seen


def _run_with_tracks(detector: Detector, truth: list[LabelledImage]) -> list[Seen]:
    """Tracks need every frame of a video, also those that are not scored."""
    seen = []
    for _, group in groupby(truth, key=lambda image: image.path):
        scored = {image.frame or 0: image for image in group}
        every = [replace(scored[max(scored)], frame=frame) for frame in range(max(scored) + 1)]
        camera = detector.for_another_camera()
        for image, picture in zip(every, load_pictures(every), strict=True):
            result = _seen(camera, as_labelled(image, picture), image)
            seen += [result] if image.frame in scored else []
    return seen


def _seen(detector: Detector, picture: Array, image: LabelledImage) -> Seen:
    thermal = read_thermal(image.thermal_path) if image.thermal_path else None
    result = detector(picture, thermal=thermal)
    mrois = None if detector.settings.full_frame else result.mrois
    return Seen(
        Scored(result.boxes, result.scores),
        mrois,
        result.processed_share,
        result.timing_ms["total"],
    )


def read_detections(path: Path, truth: Sequence[LabelledImage]) -> list[Seen]:
    """Our .jsonl, COCO's result .json, or KAIST's .txt."""
    readers = {".jsonl": _read_ours, ".json": _read_coco, ".txt": _read_kaist}
    if path.suffix.lower() not in readers:
        raise InputError(f"{path}: detections are in a {', '.join(readers)} file")
    with reading(path):
        return readers[path.suffix.lower()](path.read_text("utf-8-sig"), truth)


def _scored(boxes: Array, scores: Any) -> Scored:
    found = Scored(boxes, np.array(scores, float).reshape(-1))
    if len(boxes) != len(found) or not (
        np.isfinite(boxes).all() and np.isfinite(found.scores).all()
    ):
        raise ValueError("each detection needs four finite coordinates and one finite score")
    return found


def _read_ours(text: str, truth: Sequence[LabelledImage]) -> list[Seen]:
    by_source: dict[str, dict[int, Any]] = defaultdict(dict)
    for number, line in enumerate(text.splitlines(), start=1):
        if line.strip():
            with reading(f"line {number} of the detections"):
                record = json.loads(line)
                if record.get("format", 1) > FORMAT_VERSION:
                    raise ValueError(f"format {record['format']} needs a newer blt_ros")
                if by_source[record["source"]].setdefault(record["frame"], record) is not record:
                    raise ValueError(
                        f"frame {record['frame']} of {record['source']} is there twice"
                    )
    index = NameIndex(by_source.items())
    seen = []
    for image in truth:
        frames = index.find(image.name) or {}
        record = (
            next(iter(frames.values()), None) if image.frame is None else frames.get(image.frame)
        )
        if record is None:
            frame = "" if image.frame is None else f" frame {image.frame}"
            raise ValueError(f"it has no line for {image.name}{frame}; --include picks the images")
        found = (
            Scored() if "error" in record else _scored(as_boxes(record["boxes"]), record["scores"])
        )
        share = record.get("processed_share", 0.0)
        whole_frame = share == 1 and not record.get("mrois")
        seen.append(Seen(found, None if whole_frame else as_boxes(record.get("mrois", [])), share))
    return seen


def _by_image_id(rows: list[tuple[Any, ...]], truth: Sequence[LabelledImage]) -> list[Seen]:
    """`rows` hold an image id, x, y, width, height and a score."""
    if any(image.image_id is None for image in truth):
        raise ValueError("it names images by id, and these labels have no ids")
    grouped = defaultdict(list)
    for image_id, *values in rows:
        grouped[image_id].append(values)
    if rows and not any(image.image_id in grouped for image in truth):
        raise ValueError(f"none of its image ids, such as {rows[0][0]!r}, is in the labels")
    tables = (np.array(grouped[image.image_id], float).reshape(-1, 5) for image in truth)
    return [Seen(_scored(from_xywh(table[:, :4]), table[:, 4])) for table in tables]


def _read_coco(text: str, truth: Sequence[LabelledImage]) -> list[Seen]:
    results = json.loads(text)
    if not isinstance(results, list):
        raise ValueError("COCO results are a list of image_id, category_id, bbox and score")
    classes = {each.get("category_id", 1) for each in results}
    people = [each for each in results if len(classes) == 1 or each.get("category_id") == 1]
    return _by_image_id(
        [(each["image_id"], *each["bbox"][:4], each["score"]) for each in people], truth
    )


def _read_kaist(text: str, truth: Sequence[LabelledImage]) -> list[Seen]:
    rows = []
    for number, line in enumerate(text.splitlines(), start=1):
        if values := [float(value) for value in re.findall(r"[^\s,;]+", line)]:
            if len(values) != 6:
                raise ValueError(f"line {number} is not 'image,x,y,width,height,score': {line!r}")
            rows.append((int(values[0]) - 1, *values[1:]))  # the file counts images from 1
    return _by_image_id(rows, truth)
