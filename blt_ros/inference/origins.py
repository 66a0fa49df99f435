"""The data and the published weights that a model descends from, and their terms."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from blt_ros.errors import reading

NOT_RECORDED = "not recorded"

_ALL_OF_COCO = "COCO's labels and unsorted Flickr pictures"
_COCO_CAVEAT = ", except that most COCO pictures are non-commercial, as for YOLOX and DETR"
# These allow commercial use. Any other wording counts as not allowing it.
_OPEN_TERMS = {
    "own data",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "MIT",
    "CC0 1.0",
    "no known copyright restrictions",
    "PandaSet's terms",
    _ALL_OF_COCO,
    *(f"CC {kind} {version}.0" for kind in ("BY", "BY-SA", "BY-ND") for version in (2, 3, 4)),
}
PUBLISHED_TERMS = {
    "facebook/detr-resnet-50": "Apache-2.0",
    "facebook/dinov2-small": "Apache-2.0",
    "timm/mobilenetv2_100.ra_in1k": "Apache-2.0",
    "timm/resnet18.a1_in1k": "Apache-2.0",
}
# Apart from the model's description, so that older releases still open the file.
_KEY = "blt_ros_origins"


@dataclass(frozen=True, order=True)
class Origin:
    name: str
    terms: str = NOT_RECORDED  # several are parted by semicolons, and all of them apply
    kind: str = "data"  # or weights

    @classmethod
    def published(cls, name: str) -> Origin:
        return cls(name, PUBLISHED_TERMS.get(name, NOT_RECORDED), "weights")


def as_metadata(origins: Iterable[Origin]) -> dict[str, str]:
    return {_KEY: json.dumps([vars(each) for each in sorted(set(origins))])}


def recorded(metadata: Mapping[str, str], path: Path) -> set[Origin]:
    """A model without a record is its own origin, under the licence that its exporter noted."""
    with reading(f"the record of origins in {path}"):
        entries = json.loads(metadata.get(_KEY, "[]"))
        found = {Origin(*(str(each[key]) for key in ("name", "terms", "kind"))) for each in entries}
    return found or {Origin(path.name, metadata.get("license") or NOT_RECORDED, "weights")}


def summary(origins: Iterable[Origin]) -> str:
    terms = {each.strip() for origin in origins for each in origin.terms.split(";")}
    if closed := terms - _OPEN_TERMS:
        return f"not cleared for commercial use ({'; '.join(sorted(closed))})"
    caveat = _COCO_CAVEAT if _ALL_OF_COCO in terms else ""
    return f"its sources' terms allow commercial use{caveat} ({'; '.join(sorted(terms))})"
