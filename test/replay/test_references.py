"""Recordings give the stored results. After an intended change, run `make references`.

int8 arithmetic differs between CPUs and runtimes. Proposals then move a little, and with them the
crops, after which a box overlaps its twin by about 0.9. Such moves go either way, so they cancel
in the median shift of each edge, while a change to the pipeline does not.
"""

from itertools import permutations

import numpy as np
import pytest
from replay.recordings import RECORDINGS, reference_file, replay
from support import read_lines

from blt_ros.pipeline.boxes import as_boxes, ious, lengths

CLEAR_SCORE = 0.6


def differences(lines, others):
    """For each clear box and its twin in `others`: overlap, the score's gap, each edge's shift."""
    for line, other in zip(lines, others, strict=True):
        for box, score in zip(line.get("boxes", []), line.get("scores", []), strict=True):
            if score >= CLEAR_SCORE:
                overlaps = ious(as_boxes(box), as_boxes(other["boxes"]))[0]
                twin = overlaps.argmax()
                shifts = np.subtract(other["boxes"][twin], box) / lengths(as_boxes(box))
                yield overlaps[twin], abs(score - other["scores"][twin]), *shifts


def facts(line):
    return sorted(line), [line.get(key) for key in ("stamp_ns", "sensors", "impaired", "error")]


def distinct_ids(lines):
    return len({each for line in lines for each in line.get("ids", [])} - {None})


@pytest.mark.parametrize("recording", RECORDINGS)
def test_a_recording_gives_its_reference_results(recording, tmp_path):
    stored, replayed = read_lines(reference_file(recording)), replay(recording, tmp_path)
    assert list(map(facts, replayed)) == list(map(facts, stored))
    forth, back = (np.array([*differences(*pair)]) for pair in permutations([stored, replayed]))
    overlaps, gaps = np.vstack([forth, back]).T[:2]
    assert len(overlaps) >= 20
    assert np.mean((overlaps > 0.7) & (gaps < 0.15)) >= 0.95
    assert overlaps.mean() > 0.85
    assert abs(np.median(forth[:, 2:], axis=0)).max() < 0.01  # of a person's height
    assert gaps.mean() < 0.03
    assert distinct_ids(replayed) == pytest.approx(distinct_ids(stored), abs=3)
