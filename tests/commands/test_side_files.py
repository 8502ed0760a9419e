"""Speakers, segments, tracks, labels and settings, as R, HTK and people write them."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pat_tools
from pat_tools import Notice, PatError
from pat_tools.formats.labels import label_files, label_rows
from pat_tools.formats.labels.spans import AudioInfo
from pat_tools.formats.tables import lists, tracks

FIXTURES = Path(__file__).parents[1] / "released/format1"
# write.csv, write.csv2, write.table with and without a header or quotes, and pandas.
STYLES = {
    "csv": (",", True, ['""']),
    "csv2": (";", True, ['""']),
    "table": (" ", True, []),
    "tabs": ("\t", True, []),
    "unquoted": (" ", False, []),
    "headless": (" ", True, None),
    "pandas": (",", False, [""]),
}


def with_row_names(style, header, rows):
    separator, quoted, corner = STYLES[style]

    def cell(value):
        if isinstance(value, str):
            return f'"{value}"' if quoted else value
        return str(value).replace(".", "," if style == "csv2" else ".")

    lines = [] if corner is None else [[*corner, *map(cell, header)]]
    lines += [[cell(str(number)), *map(cell, row)] for number, row in enumerate(rows, style != "pandas")]
    return "".join(separator.join(line) + "\n" for line in lines)


@pytest.mark.parametrize("style", STYLES)
def test_row_names_are_passed_over(tmp_path, style):
    (path := tmp_path / "file").write_text(
        with_row_names(style, ["utt", "who"], [["a", "anna"], ["b", "ben"]])
    )
    assert list(lists.speakers(Path(path).read_text()))[-2:] == [("a", "anna"), ("b", "ben")]
    text = with_row_names(style, ["V1", "V2", "V3", "V4"], [["u", "rec", 0, 1.5], ["v", "rec", 2, 3]])
    assert lists.segments(text) == [("u", "rec", 0, 1.5, None), ("v", "rec", 2, 3, None)]
    if style != "headless":
        path.write_text(with_row_names(style, ["time", "f0"], [[0, 0], [0.01, 100.5]]))
        assert (tracks.read(path)[""].time.tolist(), tracks.read(path)[""].f0.tolist()) == (
            [0, 0.01],
            [0, 100.5],
        )
    if STYLES[style][1]:
        path.write_text(with_row_names(style, ["x"], [["my/a.wav"], ["b.wav"]]))
        assert [each.target for each in lists.read(path)] == ["my/a.wav", "b.wav"]


def test_row_names_before_numeric_ids():
    for style in "csv", "table":
        text = with_row_names(style, ["utt", "rec", "start", "end"], [[101, 7, 0, 1]])
        assert lists.segments(text) == [("101", "7", 0, 1, None)]


def test_decimal_commas_are_not_taken_for_row_names(tmp_path):
    (path := tmp_path / "a.csv").write_text("time,f0\n0,01,100\n0,02,100\n")
    with pytest.raises(PatError, match="line 2 has 3 cells"):
        tracks.read(path)


@pytest.mark.parametrize(
    "first",
    ["one rec", "one,rec,,", "one other", "one rec NA NA", "one,rec,,2", ",rec,0,1", "one", "ending rec"],
)
def test_a_first_segment_without_times_is_not_taken_for_a_title(first):
    with pytest.raises(PatError, match="line 1"):
        lists.segments(f"{first}\ntwo rec 1 2\n", {"other"}.__contains__)
    assert len(lists.segments("My segments\nutt rec start end\ntwo rec 1 2\n")) == 1


@pytest.mark.parametrize(
    "header", ["time (ms),f0", "Time_ms,F0 [Hz]", "time..ms.,f0..Hz.", "time (msec) f0 (Hz)"]
)
def test_times_in_milliseconds(tmp_path, header):
    (path := tmp_path / "a.csv").write_text(
        f"{header}\n" + "0,0\n10,100\n".replace(",", "," if "," in header else " ")
    )
    assert tracks.read(path)[""].time.tolist() == [0, 0.01]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time (min),f0\n0,100\n", "only 'time .min.'"),
        ("time,f0 (st)\n0,10\n", "no column named f0, only time, f0 .st."),
        ("time,f0,pitch\n0,,100\n0.01,,100\n", "f0 column has no number"),
        ("time,f0,voicing\n0,NA,0.1\n0.01,NA,0.9\n", "f0 column has no number"),
    ],
)
def test_a_track_that_cannot_be_used_is_refused_for_its_cause(tmp_path, text, cause):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(PatError, match=cause):
        tracks.read(path)


def test_our_own_track_of_silence_is_still_read(run):
    soundfile.write("a.wav", np.zeros(8000), 16000)
    run("pat-pitch", "a.wav", "--unvoiced", "NA", "-o", "a.csv")
    assert not tracks.read("a.csv")["a.wav"].f0.any()


@pytest.mark.parametrize("gap", ["\t", " "])
def test_htk_scores_quotes_and_escapes(gap):
    names = ['"sil"', "AO -14.5", "'a' -3 word", "\\303\\251\t-1.5", r"\'em", "r\\", '"a:']
    text = "".join(f"{n * 10**6}{gap}{(n + 1) * 10**6}{gap}{name}\n" for n, name in enumerate(names))
    assert label_rows.decode(text, AudioInfo(0.7, 16000)).labels == [
        "sil",
        "AO",
        "a",
        "é",
        "'em",
        "r\\",
        '"a:',
    ]


def test_audacitys_labels_keep_their_spaces_and_an_mlf_decodes_its_names():
    assert label_rows.decode("0\t0.5\ttake 2\n0.5\t1\ta b\n", AudioInfo(1, 16000)).labels == ["take 2", "a b"]
    text = '#!MLF!#\n"*/caf\\303\\251.lab"\n0 100000 a\n.\n"d\\101.lab"\n0 100000 a\n.\n'
    assert [name for name, _ in label_files.readers(text, "a.mlf")] == ["café", "d/101"]


def test_a_few_points_are_a_glide_where_the_recording_is_voiced(run, example):
    Path("points.csv").write_text("time,f0\n0,150\n5,220\n")
    Path("a.PitchTier").write_text('File type = "ooTextFile"\n"PitchTier"\n0 5 2\n0 150\n5 220\n')
    spoken = pat_tools.synthesize(example, pitch="points.csv")
    np.testing.assert_array_equal(spoken.samples, pat_tools.synthesize(example, pitch="a.PitchTier").samples)
    before, after = pat_tools.pitch(example), pat_tools.pitch(*spoken)
    both = (before.f0 > 0) & (after.f0 > 0)
    assert np.median(np.abs(after.f0 - np.interp(after.time, [0, 5], [150, 220]))[both]) < 2
    assert np.mean((after.f0 > 0) & (before.f0 == 0)) < 0.05
    for text, cause in ("0,150\n5000,220", "in seconds"), ("0,150\n2.5,0\n5,220", "2.5 s apart"):
        Path("points.csv").write_text(f"time,f0\n{text}\n")
        with pytest.raises(PatError, match=cause):
            pat_tools.synthesize(example, pitch="points.csv")
    with pytest.raises(PatError, match="which frames are voiced"):
        pat_tools.pitch(example, voicing="a.PitchTier")


def test_a_folder_of_our_pitch_tiers_is_spoken(run, vowels):
    soundfile.write("vowels/silence.wav", np.zeros(8000), 16000)
    run("pat-pitch", "vowels", "--format", "pitchtier", "--out-dir", "tiers")
    shutil.copy("tiers/i.PitchTier", "tiers/a.PitchTier")
    run("pat-synth", "vowels", "--pitch", "tiers/", "--out-dir", "out")
    for name, f0 in {"a": 140, "high/u": 210}.items():
        track = pat_tools.pitch(f"out/{name}.wav").f0
        assert np.median(track[track > 0]) == pytest.approx(f0, rel=0.05)
    assert (
        run("pat-synth", "vowels/a.wav", "--pitch", "-", stdin=Path("tiers/a.PitchTier").read_bytes()).out
        == Path("out/a.wav").read_bytes()
    )


def test_folders_of_one_name_are_not_merged_in_silence_and_the_level_can_be_chosen(run, example):
    for folder in "anna/day1", "anna/day2", "ben/day1":
        os.makedirs(f"visits/{folder}")
        shutil.copy(example, f"visits/{folder}/a.flac")

    def speakers(level):
        inputs = pat_tools.Inputs(["visits"], speakers=level)
        pat_tools.train_speakers(inputs, level, settings={"components": 2}, jobs=1)
        return sorted(path.stem for path in Path(level).glob("*.h5"))

    with pytest.warns(Notice, match="visits/anna/day1 and visits/ben/day1 are taken for one speaker"):
        assert speakers("folders") == ["day1", "day2"]
    assert speakers("folders:2") == ["anna", "ben"]
    shutil.copy(example, "visits/ben/b.flac")
    assert speakers("folders:top") == ["anna", "ben"]
    run("pat-pitch", "visits", "--speakers", "folders:0", status=2, says="folders:N")


@pytest.mark.parametrize(
    "line",
    [
        "pat-pitch --set voicing_penalty=50",
        "pat-pitch --set iterations=2",
        "pat-pitch --preset paper --set calibration_epochs=2",
        "pat-cluster --set silence=0.5",
        "pat-synth --self-train --set leading_noise=true",
        "pat-train --set step_cost=1",
        "pat-train --set calibration_frames=5000",
        "pat-train --keep-tube --set tied_noise=true",
        "lsp-train --preset paper --set frames=200",
        "gmm-train --set relevance=2",
        f"gmm-train --set variance_floor=0.5 --init {FIXTURES / 'gmm.h5'}",
    ],
    ids=lambda line: line[:45],
)
def test_a_setting_without_effect_is_refused(run, example, line):
    run(*line.split(), example, status=2, says="has no effect")


def test_the_same_setting_is_taken_where_it_has_one(speech):
    tracks = [
        pat_tools.pitch(speech[:24000], 16000, model=FIXTURES / "pat-paper.h5", settings=changes).f0
        for changes in ({}, {"step_cost": 50})
    ]
    assert not np.array_equal(*tracks)
