"""Clusters as CSV, written and read back, and as a TextGrid."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pat_tools.dsp.signal import frames
from pat_tools.dsp.tracks.contour import Contour, check_f0_range
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.labels import textgrid
from pat_tools.formats.tables import table, tracks
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.model import PatModel

CSV_ENDING, TEXTGRID_ENDING = ".clusters.csv", textgrid.CLUSTERS_ENDING
HEADER = table.line(["file", "time", "cluster", "f0", "gain_db", "label", "model"])
LONGEST_HOP = 0.1  # ten times slower than real time; times in milliseconds are far over this
LOUDEST_DB = 200.0  # a float file may pass full scale by far, but then all of it does


def rows(name: str, track: ClusterTrack, parts: Segments | None = None) -> Iterator[bytes]:
    columns = [
        (track.time, 2),
        (track.cluster, 0),
        (np.where(track.f0 > 0, track.f0, np.nan), 2),
        (track.gain_db, 1),
    ]
    texts = [[phone, track.model] for phone in track.phones or [""]]
    kept = parts.at(track.time) >= 0 if parts else slice(None)
    columns = [(values[kept], decimals) for values, decimals in columns]
    return table.numeric_rows(name, columns, "0", texts, track.cluster[kept] * bool(track.phones))


def as_textgrid(track: ClusterTrack, parts: Segments | None = None) -> Iterator[bytes]:
    tiers = {"clusters": replace(track, phones=()).segments} | (
        {"phones": track.segments} if track.phones else {}
    )
    if parts:
        spans = list(zip(parts.starts, parts.ends - parts.starts, strict=True))
        tiers = {
            name: Segments.joined([own.within(*span).later(span[0]) for span in spans])
            for name, own in tiers.items()
        }
    yield textgrid.encode(tiers, track.place.total if track.place else track.duration)


def read(path: str | Path, model: PatModel) -> dict[str, ClusterTrack]:
    """The tracks in a file, by their `file` column. Each starts at its first row, and is read every 10 ms."""
    found = table.read(path, "time")
    if lacking := [name for name in ("cluster", "f0", "gain_db") if name not in found.columns]:
        raise InputError(f"it has no column named {lacking[0]}; it must be as pat-cluster writes it")
    names = found.texts("model") if "model" in found.columns else []
    if other := next(
        (name for name in map(str.strip, names) if name.lower() not in ("", model.fingerprint)), None
    ):
        raise InputError(
            f"its clusters are those of the model {other}, not of {model.fingerprint}; give both commands "
            "the same -m, and save a model with pat-train in place of --self-train or --preset paper"
        )
    cluster, gain_db = found.numbers("cluster"), found.numbers("gain_db")
    used = model.used_clusters
    found.require("cluster", np.isin(cluster, used), "is not one that the model uses")
    found.require("gain_db", gain_db <= LOUDEST_DB, "is not a level in dB")
    loud_db = np.sort(gain_db)[len(gain_db) * 9 // 10]
    found.require(
        "gain_db", gain_db <= max(loud_db + 20, 3), "is far over full scale; levels are below 0 dBFS"
    )
    f0 = tracks.pitches(found)
    check_f0_range(f0)

    result = {}
    for name, (time, own) in tracks.recordings(found).items():
        if len(own) > 1 and (hop := np.median(np.diff(time))) > LONGEST_HOP:
            raise InputError(
                f"its rows are {hop:g} s apart, and may be {LONGEST_HOP:g} s at most; times are in seconds"
            )
        Contour(time, f0[own]).refuse_holes()
        duration = time[-1] - time[0] + frames.HOP / 2
        at = time[0] + np.arange(frames.frame_count(duration)) * frames.HOP
        nearest = own[np.rint(np.interp(at, time, np.arange(len(own)))).astype(np.intp)]
        levels = np.interp(at, time, np.maximum(gain_db[own], frames.SILENCE_DB))
        result[name] = ClusterTrack(
            cluster[nearest].astype(np.intp), Contour(time, f0[own]).at(at), levels, duration
        )
    return result
