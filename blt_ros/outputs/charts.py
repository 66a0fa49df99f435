"""Line charts as inline SVG."""

from __future__ import annotations

import math
from html import escape

import numpy as np

from blt_ros.pipeline.boxes import Array

_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _TOP = 960, 190, 48, 24, 10
_MAX_POINTS = 900


def _ticks(top: float) -> list[float]:
    """Round values from 0 to `top` or just above."""
    magnitude = 10 ** math.floor(math.log10(top / 4))
    step = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude >= top / 4)
    return [index * step for index in range(math.ceil(top / step) + 1)]


def line_chart(title: str, seconds: Array, values: Array, least_top: float) -> str:
    """Where frames outnumber the chart's pixels, each point is the highest of its frames."""
    starts = np.arange(0, len(values), -(-len(values) // _MAX_POINTS))
    levels, moments = _ticks(max(values.max(), least_top)), _ticks(max(seconds.max(), 0.1))

    def x(second: float) -> float:
        return _LEFT + second / moments[-1] * (_WIDTH - _LEFT - 24)

    def y(value: float) -> float:
        return _TOP + (1 - value / levels[-1]) * (_HEIGHT - _BOTTOM - _TOP)

    peaks = zip(seconds[starts], np.maximum.reduceat(values, starts), strict=True)
    points = [f"{x(second):.1f},{y(value):.1f}" for second, value in peaks]
    parts = [
        f'<line x1="{_LEFT}" x2="{x(moments[-1]):.0f}" y1="{y(level):.1f}" y2="{y(level):.1f}"/>'
        f'<text x="{_LEFT - 6}" y="{y(level) + 4:.1f}" text-anchor="end">{level:g}</text>'
        for level in levels
    ]
    parts += [
        f'<text x="{x(moment):.1f}" y="{_HEIGHT - 6}" text-anchor="middle">{moment:g} s</text>'
        for moment in moments
    ]
    parts.append(f'<polyline points="{points[0]} {" ".join(points)}"/>')
    return (
        f'<h3>{escape(title)}</h3><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{escape(title)}">{"".join(parts)}</svg>'
    )
