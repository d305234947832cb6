"""Line charts as inline SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape

WIDTH, HEIGHT = 440, 280
LEFT, RIGHT, TOP, BOTTOM = 56, 420, 34, 236
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00")  # safe for the colour-blind
MOST_MARKED = 40

Points = Sequence[tuple[float, float]]


def line_chart(series: Mapping[str, Points], across: str, up: str) -> str:
    """Both axes start at zero. Some series must have a point."""
    x_ticks, y_ticks = (
        _ticks(max(point[axis] for points in series.values() for point in points))
        for axis in (0, 1)
    )

    def x(value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * value / x_ticks[-1], 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / y_ticks[-1], 1)

    parts = [_text((LEFT + RIGHT) / 2, HEIGHT - 6, across)]
    parts.append(f'<g transform="rotate(-90)">{_text(-(TOP + BOTTOM) / 2, 14, up)}</g>')
    parts += [_text(x(tick), BOTTOM + 17, f"{tick:g}") for tick in x_ticks]
    for tick in y_ticks:
        parts.append(f'<path d="M{LEFT} {y(tick)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(_text(LEFT - 7, y(tick) + 4, f"{tick:g}", "end"))
    for at, (name, points) in enumerate(series.items()):
        colour = COLOURS[at % len(COLOURS)]
        line = " ".join(f"{x(one)},{y(other)}" for one, other in points)
        marks = "".join(
            f'<circle cx="{x(one)}" cy="{y(other)}" r="2.5"/>'
            for one, other in (points if len(points) <= MOST_MARKED else ())
        )
        legend = _text(LEFT + at * (RIGHT - LEFT) / len(series), 18, f"● {name}", "start")
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<g fill="{colour}">{marks}{legend}</g>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'font-family="sans-serif" font-size="12"><title>{escape(f"{up} by {across}")}</title>'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )


def _ticks(highest: float) -> list[float]:
    """At most six round numbers, from zero to `highest` or beyond."""
    highest = highest if highest > 0 else 1
    unit = 10.0 ** math.floor(math.log10(highest / 5))
    gap = next(unit * factor for factor in (1, 2, 5, 10, 20) if 5 * unit * factor >= highest)
    return [gap * at for at in range(math.ceil(highest / gap - 1e-9) + 1)]


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
