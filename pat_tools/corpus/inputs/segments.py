"""`--segments`: the parts of recordings that a Kaldi file or a TextGrid tier names."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pat_tools.corpus.sidecars.index import PathIndex, file_key, key, source_keys
from pat_tools.corpus.sidecars.side_files import SideFiles
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError, UsageError, naming, notify
from pat_tools.formats import kinds
from pat_tools.formats.files import is_read_once
from pat_tools.formats.labels import textgrid
from pat_tools.formats.labels.spans import Span
from pat_tools.formats.labels.turns import exclusive
from pat_tools.formats.tables import lists

MARGIN = 2  # seconds of context, on each side of an utterance that is tracked
ENDING = ".textgrid"


class _TextGrids(SideFiles):
    ENDINGS, WHAT = (ENDING,), "TextGrids"


def select(
    sources: Sequence[Source], given: Name | Segments, tier: str | None, *, in_context: bool, listed: bool
) -> list[Source]:
    """A source for each part. One that is analysed `in_context` reads more than its `parts`, and then a
    TextGrid's intervals stay together. If the sources were `listed`, a part of no recording is a failure.
    """
    alone = len({each.target for each in sources}) == 1
    if isinstance(given, Segments):
        if not alone or tier is not None:
            raise UsageError("segments that are given as an object serve one recording, and have no tiers")
        return [part for each in sources for part in _parts(each, given.labelled(), None, in_context)]
    grids, path, text = _TextGrids(given), os.fspath(given), None
    if not grids.is_folder:
        with naming(path):
            if not textgrid.HEADER.match(text := grids.text(path)) and kinds.ending(path) != ENDING:
                if kinds.recognize(text[: kinds.HEAD_BYTES].encode(errors="replace")) == kinds.RTTM:
                    raise UsageError(
                        f"{path} is RTTM, which goes with --speakers; for --segments, "
                        "have gmm-diarize write a TextGrid"
                    )
                if tier is not None:
                    raise UsageError(f"{path} is not a TextGrid, and has no tiers")
                return list(_utterances(sources, text, path, in_context=in_context, listed=listed))
    found: list[Source] = []
    for source in sources:
        own = grids.candidates(source)
        if text is not None and not alone:
            own = PathIndex([(file_key(path), path)]).first(source_keys(source))
        try:
            if len(own) != 1:
                raise InputError(f"{len(own) or 'no'} TextGrids in {path} match it")
            with naming(own[0]):
                tiers, delay = (
                    textgrid.decode(text or grids.text(own[0])),
                    partial(source.praat_delay, path=own[0]),
                )
                found += _parts(
                    source, textgrid.labelled(tiers, tier, source.channel, delay), own[0], in_context
                )
        except InputError as error:
            found.append(replace(source, fault=str(error)))
    if not found:
        raise InputError(f"{path}: found no labelled intervals")
    piped = text if is_read_once(path) else None
    return [replace(each, tier=tier, grid_text=piped) for each in found]


def _parts(source: Source, parts: Segments, grid: str | None, in_context: bool) -> Iterable[Source]:
    return [replace(source, parts=parts, grid=grid)] if in_context else _intervals(source, parts, grid)


def _intervals(source: Source, parts: Segments, grid: str | None) -> Iterator[Source]:
    for number, (start, end, label) in enumerate(
        zip(parts.starts.tolist(), parts.ends.tolist(), parts.labels, strict=True), 1
    ):
        name, stem = f"{source.name}:{start:.3f}-{end:.3f}", source.part_stem(number)
        yield replace(
            source,
            name=name,
            stem=stem,
            window=(start, end),
            whole=source,
            parts=_one(start, end, label),
            grid=grid,
        )


def _utterances(
    sources: Sequence[Source], text: str, path: str, *, in_context: bool, listed: bool
) -> Iterator[Source]:
    by_key = PathIndex([(key(each.name.removesuffix(f":ch{each.channel}")), each) for each in sources])
    segments = lists.segments(text, lambda name: bool(by_key.closest(key(name))))
    recordings = {name: by_key.closest(key(name)) for name in {each.recording for each in segments}}
    if not any(recordings.values()):
        raise InputError(f"none of its recordings, such as {segments[0].recording}, is among the inputs")
    if not listed and (absent := sorted(name for name, own in recordings.items() if not own)):
        notify(f"{path}: {len(absent)} of its recordings, such as {absent[0]}, are not among the inputs")
    for utterance, recording, start, end, channel in segments:
        own = recordings[recording]
        if (count := len({each.target for each in own})) != 1:
            if count or listed:
                yield Source(
                    utterance,
                    utterance,
                    "",
                    fault=f"{count or 'no'} inputs are named as its recording, {recording}",
                )
            continue
        # From a whole second, so that frames fall where the recording's do.
        window = (max(math.floor(start) - MARGIN, 0), end + MARGIN) if in_context else (start, end)
        for whole in own[:1] if channel else own:
            cut = replace(
                whole, name=utterance, stem=utterance, window=window, whole=whole, parts=_one(start, end, "")
            )
            if channel:
                cut = replace(cut, channel=channel)
            elif len(own) > 1 and cut.channel:
                cut = cut.one_channel(cut.channel)
            yield cut


def pattern(match: str | None, segments: object) -> re.Pattern[str] | None:
    """`--match`, which needs `segments`."""
    if match is not None and segments is None:
        raise UsageError("--match picks among the labels of --segments")
    try:
        return None if match is None else re.compile(match)
    except re.PatternError as error:
        raise UsageError(f"--match takes a regular expression, and {match!r} is not one: {error}") from None


def matched(sources: Sequence[Source], match: re.Pattern[str] | None) -> Sequence[Source]:
    """The sources as they are, unless no label in any of them matches."""
    labels = [label for each in sources if each.parts for label in each.parts.labels]
    if match and labels and not any(map(match.search, labels)):
        some = ", ".join(f"{label!r:.20}" for label in list(dict.fromkeys(labels))[:8])
        raise InputError(f"no label matches {match.pattern!r}; the labels include {some}")
    return sources


def _chosen(match: re.Pattern[str] | None, splice: bool, sources: Sequence[Source]) -> list[Source]:
    """The parts whose labels `match`. To `splice` them, each recording is one source."""
    sources = [
        replace(each, parts=each.parts and each.parts.matching(match)) for each in matched(sources, match)
    ]
    return (
        by_recording(sources) if splice else [each for each in sources if not each.parts or each.parts.labels]
    )


def chooser(given: object, match: str | None, *, splice: bool) -> Callable[[Sequence[Source]], list[Source]]:
    """For `--match` and `--splice`, with the segments that were `given`."""
    if splice and given is None:
        raise UsageError("--splice needs --segments, which says what to change")
    return partial(_chosen, pattern(match, given), splice)


def by_recording(sources: Sequence[Source]) -> list[Source]:
    """Kaldi's utterances as the parts of their whole recordings. Those that overlap become one.

    Their speakers become its turns.
    """
    found: dict[tuple[str, int | None], list[Source]] = {}
    for each in sources:
        found.setdefault(((each.whole or each).name, each.channel), []).append(each)
    return [
        _joined(own) if own[0].whole else each
        for own in found.values()
        for each in own[: 1 if own[0].whole else None]
    ]


def _joined(utterances: Sequence[Source]) -> Source:
    whole, channel = utterances[0].whole, utterances[0].channel
    assert whole
    cut = sorted(
        Span(own.starts[0], own.ends[0], each.speaker or "") for each in utterances if (own := each.parts)
    )
    starts, ends = np.array([each.start for each in cut]), np.maximum.accumulate([each.end for each in cut])
    turns = exclusive([each for each in cut if each.label])
    is_apart = starts[1:] > ends[:-1]
    starts, ends = starts[np.append(True, is_apart)], ends[np.append(is_apart, True)]
    whole = whole.one_channel(channel) if channel and not whole.channel else whole
    return replace(
        whole, parts=Segments(starts, ends, [""] * len(starts)), turns=turns if turns.labels else None
    )


def _one(start: float, end: float, label: str) -> Segments:
    return Segments(np.array([start]), np.array([end]), [label])
