"""Praat's TextGrids."""

from collections.abc import Iterator, Mapping

import numpy as np

from pat_tools.dsp.segments import Segments


def encode(tiers: Mapping[str, Segments], duration: float) -> bytes:
    """The long form, in UTF-8. Gaps become empty intervals, as a tier must cover all the time."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_domain(0, duration, 0)]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for place, (name, segments) in enumerate(tiers.items(), 1):
        intervals = list(_gapless(segments, duration))
        lines += [f"    item [{place}]:", '        class = "IntervalTier"', f"        name = {_quoted(name)}"]
        lines += [*_domain(0, duration, 8), f"        intervals: size = {len(intervals)}"]
        for n, (start, end, label) in enumerate(intervals, 1):
            lines += [
                f"        intervals [{n}]:",
                *_domain(start, end, 12),
                f"{'':12}text = {_quoted(label)}",
            ]
    return "".join(f"{line}\n" for line in lines).encode("utf-8", "backslashreplace")


def _gapless(segments: Segments, duration: float) -> Iterator[tuple[float, float, str]]:
    reached = 0.0
    for start, end, label in zip(segments.starts, segments.ends, segments.labels, strict=True):
        for edge, text in (min(start, duration), ""), (min(end, duration), label):
            if edge > reached:
                yield reached, edge, text
                reached = edge
    if reached < duration:
        yield reached, duration, ""


def _domain(start: float, end: float, indent: int) -> list[str]:
    # Some readers reject exponents.
    low, high = (np.format_float_positional(float(time), trim="-") for time in (start, end))
    return [f"{'':{indent}}xmin = {low}", f"{'':{indent}}xmax = {high}"]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
