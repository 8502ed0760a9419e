"""Praat's text files: TextGrids, and the PitchTiers and DurationTiers that we read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.tracks.contour import PitchPoints
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.dsp.tracks.timing import DurationTier
from pat_tools.errors import InputError
from pat_tools.formats.labels.spans import AudioInfo, Delay, Span, fit, no_delay, number

CLUSTERS_ENDING = ".clusters.TextGrid"  # our own output, which holds no labels of the user's
HEADER = re.compile(r'\s*(?:File\s+type\s*=\s*)?"ooTextFile', re.IGNORECASE)
# As for Praat, only quoted texts and free-standing numbers count, which makes both forms the same.
# The look ahead only passes quickly over the rest.
TOKEN = re.compile(r'(?=[-+.\d"![])(?:"((?:[^"]++|"")*+)"|(?<![^\s=])([-+.\d][^\s"!]*)|!.*|\[[ \d]*+\])')
# Words in a tier's name. MAU and ORT are from MAUS.
PHONES = re.compile(r"(?<![a-z])(phone?s?|phonemes?|phonetic|phn|mau)(?![a-z])", re.IGNORECASE)
WORDS = re.compile(r"(?<![a-z])(words?|wrd|ort)(?![a-z])", re.IGNORECASE)
SEGMENTS = "the segments", "--segment-tier"  # what a tier is for, and the option that chooses it
OTHERS = re.compile(r"(?<![a-z])(word|ort|syll|sentence|utt|text|transcript|cluster|note)", re.IGNORECASE)
CHANNEL = re.compile(r"(?<![a-z])(?:ch(?:annel)?[ _-]?(\d{1,3})|(left|right)(?![a-z]))", re.IGNORECASE)


@dataclass(frozen=True)
class Tier:
    name: str
    start: float
    end: float
    spans: Sequence[Span] | None  # None in a point tier

    def earlier(self, seconds: float) -> Tier:
        """What falls before time 0 is dropped."""
        if not seconds or self.spans is None:
            return self
        spans = [
            Span(max(start - seconds, 0), max(end - seconds, 0), label) for start, end, label in self.spans
        ]
        return Tier(self.name, self.start, self.end - seconds, spans)

    def segments(self, duration: float) -> Segments:
        spans = self.spans or []
        reach = max([self.end, *(span.end for span in spans)])
        # A tier that starts late is an excerpt, and may end early too.
        return fit(spans, duration, reach=reach, complete=self.start <= 0)


def decode(text: str) -> list[Tier]:
    """The tiers of a TextGrid in the long or the short text form."""
    if not HEADER.match(text):
        raise InputError("it is not a TextGrid in Praat's long or short text form")
    tokens = _Tokens(text)
    if (kind := (tokens.text(), tokens.text())[1]) != "TextGrid":
        raise InputError(f"it holds a Praat {kind!r:.40}, not a TextGrid")
    tokens.number(), tokens.number()
    tiers = [_tier(tokens) for _ in range(int(tokens.number()))]
    tokens.finish()
    return tiers


def pitch_tier(text: str) -> PitchPoints:
    return PitchPoints(*_points(text, "PitchTier"))


def duration_tier(text: str) -> DurationTier:
    return DurationTier(*_points(text, "DurationTier"))


def _points(text: str, kind: str) -> tuple[Floats, Floats, float]:
    """The times and values of a tier of that kind in the long or the short text form, and its end."""
    tokens = _Tokens(text)
    if not HEADER.match(text) or (tokens.text(), tokens.text())[1] != kind:
        raise InputError(f"it is not a {kind} in Praat's long or short text form")
    _, end = tokens.number(), tokens.number()
    points = sorted((tokens.number(), tokens.number()) for _ in range(int(tokens.number())))
    tokens.finish()
    time, values = np.array(points, np.float64).reshape(-1, 2).T
    return time, values, end


def phones(tiers: Sequence[Tier], name: str | None, recording: AudioInfo) -> Segments:
    """The tier of that name or number, or without a `name` the one that holds phones."""
    likely = _likely(tiers, recording.channel)
    tier = _choose(tiers, name, likely, ("the phones", "--tier"))
    return tier.earlier(recording.praat_delay(tier.end)).segments(recording.duration)


def labelled(
    tiers: Sequence[Tier],
    name: str | None,
    channel: int | None,
    praat_delay: Delay = no_delay,
    purpose: tuple[str, str] = SEGMENTS,
) -> Segments:
    """The intervals that have a label, in the tier of that name or number, or else in the only one."""
    tier = _choose(tiers, name, _usable(tiers, channel), purpose)
    spans = tier.earlier(praat_delay(tier.end)).spans or []
    kept = [span._replace(label=span.label.strip()) for span in spans if span.label.strip()]
    end = max([0, *(span.end for span in kept)])
    return fit(kept, end, reach=end, complete=True)


def words_over(tiers: Sequence[Tier], name: str | None, channel: int | None) -> str | None:
    """The number of the tier of words that goes with the tier `name`: the only one, or the same speaker's."""
    usable = _usable(tiers, channel)
    speaker = PHONES.sub("", WORDS.sub("", _choose(tiers, name, usable, SEGMENTS).name))
    named = [tier for tier in usable if WORDS.search(tier.name)]
    chosen = named if len(named) == 1 else [tier for tier in named if WORDS.sub("", tier.name) == speaker]
    return str(tiers.index(chosen[0]) + 1) if len(chosen) == 1 else None


def _choose(
    tiers: Sequence[Tier], name: str | None, likely: Sequence[Tier], purpose: tuple[str, str]
) -> Tier:
    if name is None:
        chosen, problem = likely, f"it is not clear which tier has {purpose[0]}"
    else:
        chosen = (
            [tier for tier in tiers if tier.name == name]
            or [tier for tier in tiers if tier.name.strip().casefold() == name.strip().casefold()]
            or [tier for place, tier in enumerate(tiers, 1) if str(place) == name]
        )
        problem = f"it has {len(chosen) or 'no'} tiers named {name!r}"
    if len(chosen) == 1:
        if chosen[0].spans is not None:
            return chosen[0]
        problem = f"the tier {name!r} has points, not intervals"
    names = ", ".join(f"{place} {tier.name!r:.80}" for place, tier in enumerate(tiers, 1))
    raise InputError(f"{problem}; use {purpose[1]} with the name or number of one of: {names}")


def _usable(tiers: Sequence[Tier], channel: int | None) -> list[Tier]:
    return [
        tier
        for tier in tiers
        if tier.spans is not None and (channel is None or _channel(tier.name) in (None, channel))
    ]


def _likely(tiers: Sequence[Tier], channel: int | None) -> list[Tier]:
    usable = _usable(tiers, channel)
    if named := [tier for tier in usable if PHONES.search(tier.name)]:
        return named
    return [tier for tier in usable if not OTHERS.search(tier.name) and not _has_sentences(tier)]


def _channel(name: str) -> int | None:
    """Only a name can tell: speakers need not be listed in the order of their channels."""
    match = CHANNEL.search(name)
    return None if not match else int(match[1]) if match[1] else 1 if match[2].lower() == "left" else 2


def _has_sentences(tier: Tier) -> bool:
    words = [len(span.label.split()) for span in tier.spans or []]
    return sum(count > 1 for count in words) > words.count(1)


class _Tokens:
    def __init__(self, text: str) -> None:
        self._matches = (match for match in TOKEN.finditer(text) if match.lastindex)

    def text(self) -> str:
        if (match := self._next())[1] is None:
            raise self._fault(match, "a text in quotes")
        return match[1].replace('""', '"')

    def number(self) -> float:
        if (value := number((match := self._next())[0])) is None:
            raise self._fault(match, "a number")
        return value

    def finish(self) -> None:
        if match := next(self._matches, None):
            raise self._fault(match, "the end, going by the sizes above,")

    def _next(self) -> re.Match[str]:
        if match := next(self._matches, None):
            return match
        raise InputError("it is cut short: it has fewer items than it states")

    @staticmethod
    def _fault(match: re.Match[str], expected: str) -> InputError:
        line = match.string.count("\n", 0, match.start()) + 1
        return InputError(f"line {line}: found {match[0]!r:.40} where {expected} should be")


def _tier(tokens: _Tokens) -> Tier:
    kind, name, start, end = tokens.text(), tokens.text(), tokens.number(), tokens.number()
    items = range(int(tokens.number()))
    if kind == "IntervalTier":
        return Tier(name, start, end, [Span(tokens.number(), tokens.number(), tokens.text()) for _ in items])
    if kind != "TextTier":
        raise InputError(f"the tier {name!r:.40} is of the unknown class {kind!r:.40}")
    for _ in items:
        tokens.number(), tokens.text()
    return Tier(name, start, end, None)


def encode(tiers: Mapping[str, Segments], duration: float) -> bytes:
    """The long form, in UTF-8. Gaps become empty intervals, as a tier must cover all the time."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_domain(0, duration, 0)]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for place, (name, segments) in enumerate(tiers.items(), 1):
        whole = segments.gapless(duration)
        intervals = list(zip(whole.starts, whole.ends, whole.labels, strict=True))
        lines += [f"    item [{place}]:", '        class = "IntervalTier"', f"        name = {_quoted(name)}"]
        lines += [*_domain(0, duration, 8), f"        intervals: size = {len(intervals)}"]
        for n, (start, end, label) in enumerate(intervals, 1):
            lines += [
                f"        intervals [{n}]:",
                *_domain(start, end, 12),
                f"{'':12}text = {_quoted(label)}",
            ]
    return "".join(f"{line}\n" for line in lines).encode("utf-8", "backslashreplace")


def _domain(start: float, end: float, indent: int) -> list[str]:
    # Some readers reject exponents.
    low, high = (np.format_float_positional(float(time), trim="-") for time in (start, end))
    return [f"{'':{indent}}xmin = {low}", f"{'':{indent}}xmax = {high}"]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
