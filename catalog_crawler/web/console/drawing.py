"""The geometry of charts and of a flow's graph. Templates turn it into SVG."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from catalog_crawler.spec.wording import counted
from catalog_crawler.web.console import wording

WIDTH, _LEFT, _TOP, _BOTTOM = 380, 46, 8, 128
_FEWEST_SLOTS, _FIELD_LEFT, _LINE, _MOST_FIELDS = 12, 124, 22, 40
_NODE_WIDTH, _NODE_HEIGHT, _GAP_ACROSS, _GAP_DOWN = 170, 50, 24, 40


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    width: float
    height: float
    tone: str
    title: str
    link: str | None = None


@dataclass(frozen=True)
class Chart:
    height: float
    left: float
    marks: list[Mark]
    # Each label with its height.
    ticks: list[tuple[float, str]]
    first: str
    last: str
    has_grid: bool = True


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    tone: str = "info"
    link: str | None = None
    note: str = ""


def bars(series: Sequence[Bar], spell: Callable[[float], str], least: float = 2) -> Chart:
    top, slot = (
        _round_up(max([least, *(bar.value for bar in series)])),
        (WIDTH - _LEFT) / max(len(series), _FEWEST_SLOTS),
    )
    start, marks = WIDTH - slot * len(series), []
    for number, bar in enumerate(series):
        # A run with no rows still shows, in the colour of its state.
        height = max((_BOTTOM - _TOP) * bar.value / top, 3 if bar.link else 0)
        title = f"{bar.label}: {bar.note or spell(bar.value)}"
        marks.append(
            Mark(start + slot * (number + 0.1), _BOTTOM - height, slot * 0.8, height, bar.tone, title, bar.link)
        )
    ticks = [(_BOTTOM - (_BOTTOM - _TOP) * share, spell(top * share)) for share in (0, 0.5, 1)]
    first = series[0].label if len(series) > _FEWEST_SLOTS // 2 else ""
    return Chart(_BOTTOM + 20, _LEFT, marks, ticks, first, series[-1].label)


def run_charts(points: Sequence[dict[str, Any]]) -> dict[str, Chart]:
    rows, seconds = [], []
    for point in points:
        label, link, state = _minute(point["at"]), f"/runs/{point['run_id']}", point["state"]
        tone = "info" if state == "published" else wording.tone(state)
        note = counted(point["rows"], "row") if state == "published" else wording.words(state)
        rows.append(Bar(label, point["rows"], tone, link, note))
        seconds += [] if point["seconds"] is None else [Bar(label, point["seconds"], tone, link)]
    charts = {"Rows": bars(rows, short)} if rows else {}
    charts |= {"Duration": bars(seconds, wording.duration, 0.1)} if seconds else {}
    filled = [point for point in points if point["fill"]]
    return charts | ({"Field fill": _fill(filled)} if filled else {})


def short(number: float) -> str:
    for length, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= length:
            return f"{number / length:.3g}{letter}"
    return f"{number:,.0f}"


def _fill(points: Sequence[dict[str, Any]]) -> Chart:
    """A line of small bars for each field. One that is well below the field's best stands out."""
    fields, slot = list(points[-1]["fill"])[:_MOST_FIELDS], (WIDTH - _FIELD_LEFT) / max(len(points), _FEWEST_SLOTS)
    start, marks, ticks = WIDTH - slot * len(points), [], []
    for line, name in enumerate(fields):
        floor, best = _LINE * (line + 1), max(point["fill"].get(name, 0) for point in points)
        label = name if len(name) < 14 else f"{name[:12]}…"
        ticks.append((floor - 8.0, f"{label} {wording.percent(points[-1]['fill'][name])}"))
        for number, point in enumerate(points):
            if (share := point["fill"].get(name)) is not None:
                height, title = max(2, 16 * share), f"{name}, {_minute(point['at'])}: {wording.percent(share)} filled"
                tone = "warn" if share < 0.8 * best or not share else "info"
                marks.append(Mark(start + slot * (number + 0.1), floor - height, slot * 0.8, height, tone, title))
    first = _minute(points[0]["at"]) if len(points) > _FEWEST_SLOTS // 2 else ""
    return Chart(_LINE * len(fields) + 20, _FIELD_LEFT, marks, ticks, first, _minute(points[-1]["at"]), has_grid=False)


def _round_up(value: float) -> float:
    """To a figure whose half is round too."""
    power: float = 10 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= value)


def _minute(moment: str) -> str:
    day, _, time = wording.clock(moment).partition(", ")
    return f"{day.rpartition(' ')[0]} {time[:5]}"


def graph(nodes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Each node below all that it follows or waits for, which come before it in the list."""
    depths: dict[str, int] = {}
    arrows = []
    for node in nodes:
        awaited = [other["name"] for other in nodes if set(other["emits"]) & set(node["waits_for"])]
        before = [name for name in dict.fromkeys([*node["parents"], *awaited]) if name in depths]
        arrows += [(name, node["name"], name not in node["parents"]) for name in before]
        depths[node["name"]] = max((depths[name] + 1 for name in before), default=0)
    in_layer, placed, across = Counter(depths.values()), Counter[int](), _NODE_WIDTH + _GAP_ACROSS
    width, places = max(in_layer.values()) * across, {}
    for name, depth in depths.items():
        middle = width / 2 + (placed[depth] - (in_layer[depth] - 1) / 2) * across
        places[name] = middle, 1 + depth * (_NODE_HEIGHT + _GAP_DOWN)
        placed[depth] += 1
    edges = []
    for start, end, waits in arrows:
        (x1, y1), (x2, y2) = places[start], places[end]
        y1 += _NODE_HEIGHT
        edges.append({"path": f"M{x1},{y1} C{x1},{y1 + 24} {x2},{y2 - 24} {x2},{y2 - 2}", "waits": waits})
    boxes = [node | dict(zip("xy", places[node["name"]], strict=True)) for node in nodes]
    height = len(in_layer) * (_NODE_HEIGHT + _GAP_DOWN) - _GAP_DOWN + 2
    return {"width": width, "height": height, "nodes": boxes, "edges": edges, "box": (_NODE_WIDTH, _NODE_HEIGHT)}
