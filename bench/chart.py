#!/usr/bin/env python3
"""Draw the first table of a Markdown page as an SVG chart, so that its figures are typed only once.

  chart.py docs/reference/performance.md >docs/reference/speed.svg

The first column names the rows, the second is the plain time, and each of the others is a tool's slowdown.
"""

import argparse
import itertools
import math
from html import escape
from pathlib import Path

LEFT, TOP, WIDTH, ROW_HEIGHT = 130, 44, 600, 20
TICKS = 1, 2, 5, 10, 20, 50, 100, 200, 500
COLOURS = "#0072b2", "#e69f00", "#555555"
RADII = 4, 6, 4


def first_table(page: str) -> list[list[str]]:
    lines = itertools.dropwhile(lambda line: not line.startswith("|"), page.splitlines())
    header, _, *rows = itertools.takewhile(lambda line: line.startswith("|"), lines)
    return [[cell.strip(" *`") for cell in line.strip("|").split("|")] for line in (header, *rows)]


def x_of(slowdown: float) -> float:
    return round(LEFT + 12 + (WIDTH - 40) * math.log(slowdown) / math.log(TICKS[-1]), 1)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def dot(x: float, y: float, tool: int) -> str:
    return f'<circle cx="{x}" cy="{y}" r="{RADII[tool]}" fill="{COLOURS[tool]}"/>'


def draw(header: list[str], rows: list[list[str]]) -> list[str]:
    bottom = TOP + ROW_HEIGHT * len(rows)
    size = f'width="{LEFT + WIDTH}" height="{bottom + 44}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">']
    parts += [f'<rect {size} fill="white"/>']
    parts += [text(LEFT + WIDTH / 2, bottom + 36, "Time over the plain run's, on a logarithmic scale", "middle")]
    for tick in TICKS:
        parts += [f'<path d="M{x_of(tick)} {TOP}V{bottom}" stroke="#dddddd"/>']
        parts += [text(x_of(tick), bottom + 16, str(tick), "middle")]
    for tool, name in enumerate(header[2:]):
        parts += [dot(LEFT + 12 + 160 * tool, 20, tool), text(LEFT + 24 + 160 * tool, 24, name)]
    for number, row in enumerate(rows):
        y = TOP + ROW_HEIGHT * (number + 0.5)
        parts += [text(LEFT - 8, y + 4, row[0], "end")]
        parts += reversed([dot(x_of(float(cell)), y, tool) for tool, cell in enumerate(row[2:])])
    return [*parts, "</svg>"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path)
    header, *rows = first_table(parser.parse_args().page.read_text())
    print("\n".join(draw(header, rows)))


if __name__ == "__main__":
    main()
