"""gmm-diarize, and turns as --speakers."""

import shutil
from pathlib import Path

import numpy as np
import parselmouth
import pytest
import soundfile

import pat_tools

SECONDS = 2.5  # of each turn
ORDER = ["john", "ljspeech"] * 2
RTTM = "".join(
    f"SPEAKER talk 1 {n * SECONDS} {SECONDS} <NA> <NA> {who} <NA> <NA>\n" for n, who in enumerate(ORDER)
)


@pytest.fixture
def voices(run, example):
    """Also writes talk.wav, in which they take turns, and talk.rttm."""
    found = {who: soundfile.read(example.with_name(f"synthetic-{who}.flac"))[0] for who in ORDER}
    halves = {who: np.resize(samples, (2, int(SECONDS * 16000))) for who, samples in found.items()}
    soundfile.write("talk.wav", np.concatenate([halves[who][n // 2] for n, who in enumerate(ORDER)]), 16000)
    Path("talk.rttm").write_text(RTTM)
    return {who: own.ravel() for who, own in halves.items()}


def test_every_format_has_the_turns_and_is_read_back(run, voices):
    rttm = run("gmm-diarize", "talk.wav", "--plot", "talk.png").out.decode()
    rows = [line.split() for line in rttm.splitlines()]
    assert [row[:3] + row[5:] for row in rows] == [
        ["SPEAKER", "talk", "1", "<NA>", "<NA>", f"speaker{n}", "<NA>", "<NA>"] for n in (1, 2, 1, 2)
    ]
    track, starts = pat_tools.pitch("talk.wav"), [float(row[3]) for row in rows]
    voiced = track.time[track.f0 > 0]
    assert np.mean(np.searchsorted(starts, voiced) - 1 == voiced // SECONDS) > 0.9
    expected = run("pat-pitch", "talk.wav", "--speakers", "-", "--summary", stdin=rttm.encode())
    for name in "found.TextGrid", "found.csv":
        run("gmm-diarize", "talk.wav", "-o", name)
        assert run("pat-pitch", "talk.wav", "--speakers", name, "--summary").out == expected.out
    assert parselmouth.praat.call(
        parselmouth.read("found.TextGrid"), "Get label of interval", 1, 2
    ).startswith("speaker")


def test_a_monologue_is_one_speaker_unless_a_count_is_given(run, voices):
    assert set(pat_tools.diarize(voices["john"], 16000).labels) == {"speaker1"}
    for count in 1, 3:
        assert len(set(pat_tools.diarize("talk.wav", count=count).labels)) == count
    soundfile.write("noise.wav", np.random.default_rng(0).normal(0, 0.1, 48000), 16000)
    assert not run("gmm-diarize", "noise.wav", says="found no speech").out
    run("gmm-diarize", "talk.wav", "--count", 0, status=2, says="1 to 20")


def test_turns_train_models_that_then_name_and_score_the_speakers(run, voices):
    run("gmm-train", "talk.wav", "--speakers", "talk.rttm", "--components", 4, "--out-dir", "models")
    assert pat_tools.diarize("talk.wav", speaker_models="models").labels == ORDER
    assert (
        pat_tools.diarize("talk.wav", speaker_models="models/ljspeech.h5").labels
        == ["speaker1", "ljspeech"] * 2
    )
    rows = run("gmm-score", "talk.wav", "--speakers", "talk.rttm", "-m", "models").rows
    assert [(row["file"], row["model"]) for row in rows if row["match"] == "1"] == [
        (f"talk.wav:{who}", who) for who in voices
    ]
    alone = pat_tools.train_speaker(
        [(soundfile.read("talk.wav")[0].reshape(4, -1)[::2].ravel(), 16000)], settings={"components": 4}
    )
    assert pat_tools.score("talk.wav", alone)[0].score == pytest.approx(
        pat_tools.score("talk.wav", "models/john.h5")[0].score, abs=0.05
    )


@pytest.mark.parametrize(("command", "column"), [("pat-pitch", "median"), ("pat-measure", "f0")])
def test_summaries_have_each_speaker_and_frames_say_whose_they_are(run, voices, command, column):
    done = run(command, "talk.wav", "--speakers", "talk.rttm", "--summary")
    assert [(row["file"], row["speaker"], float(row["start"]), float(row["end"])) for row in done.rows] == [
        ("talk.wav", "john", 0, 7.5),
        ("talk.wav", "ljspeech", 2.5, 10),
    ]
    tracks = [pat_tools.pitch(each, 16000).f0 for each in voices.values()]
    assert done.column(column) == pytest.approx([np.median(f0[f0 > 0]) for f0 in tracks], rel=0.01)
    rows = run(command, "talk.wav", "--speakers", "talk.rttm").rows
    assert len(rows) == 1001 and [row["speaker"] for row in rows[100::250]] == ORDER
    Path("segments").write_text("one talk 0.5 2\ntwo talk 2.4 4\n")
    flags = "talk.wav", "--speakers", "talk.rttm", "--segments", "segments"
    assert [row["speaker"] for row in run(command, *flags, "--summary").rows] == ORDER[:2]
    assert {row["speaker"] for row in run(command, *flags).rows} == set(ORDER)


def test_intervals_get_their_speakers_and_semitones_from_their_own_median(run, voices):
    grid = parselmouth.TextGrid(0, 10, ["words"], [])
    for number in range(1, 4):
        parselmouth.praat.call(grid, "Insert boundary", 1, number * SECONDS)
    for number in range(1, 5):
        parselmouth.praat.call(grid, "Set interval text", 1, number, "words")
    grid.save("talk.TextGrid")
    done = run(
        "pat-measure", "talk.wav", "--segments", "talk.TextGrid", "--speakers", "talk.rttm", "--summary"
    )
    assert [row["speaker"] for row in done.rows] == ORDER
    semitones = done.column("f0_semitones")
    assert (semitones[:2] * semitones[2:] <= 0).all() and np.abs(semitones).max() < 3
    run("pat-pitch", "talk.wav", "--speakers", "talk.TextGrid", status=1, says="not clear who speaks")


@pytest.mark.parametrize("command", ["pat-cluster", "pat-synth", "pat-analyze"])
def test_other_commands_give_one_output_for_the_recording(run, voices, command):
    run(command, "talk.wav", "--speakers", "talk.rttm", "--out-dir", "out")
    assert [each.name.split(".")[0] for each in Path("out").glob("[!.]*")] == ["talk"]


def test_numbered_speakers_of_different_recordings_are_not_merged(run, voices):
    Path("in").mkdir()
    for name in "a b", "c":
        shutil.copy("talk.wav", f"in/{name}.wav")
    run("gmm-diarize", "in", "-o", "all.rttm")
    run("gmm-diarize", "in", "--out-dir", "turns")
    run("gmm-diarize", "in", "--format", "textgrid", "--out-dir", "grids")
    for turns in "all.rttm", "turns", "grids":
        rows = run("pat-pitch", "in", "--speakers", turns, "--summary").rows
        assert [row["speaker"] for row in rows] == [
            "a b-speaker1",
            "a b-speaker2",
            "c-speaker1",
            "c-speaker2",
        ]
    shutil.copy("talk.wav", "in/d.wav")
    assert (
        len(run("pat-pitch", "in", "--speakers", "all.rttm", "--summary", status=1, says="d.wav").rows) == 4
    )


def test_turns_past_the_end_are_refused_and_new_turns_redo_an_output(run, voices):
    flags = "talk.wav", "--speakers", "talk.rttm", "--out-dir", "out"
    run("pat-pitch", *flags)
    Path("talk.rttm").write_text(RTTM.replace("john", "joan"))
    run("pat-pitch", *flags)
    assert "joan" in Path("out/talk.f0.csv").read_text()
    Path("talk.rttm").write_text("SPEAKER talk 1 0 2500 <NA> <NA> john <NA> <NA>")
    run("pat-pitch", *flags, status=1, says="passes the recording's end")


def test_one_interviews_speakers_are_never_taken_for_anothers(run, voices):
    for folder in "x", "y":
        Path(folder).mkdir()
        shutil.copy("talk.wav", f"{folder}/rec.wav")
    run("gmm-diarize", "x/rec.wav", "y/rec.wav", status=2, says="both have the key rec")
    Path("talk.rttm").write_text(RTTM.replace("john", "A").replace("ljspeech", "B"))
    soundfile.write("other.wav", soundfile.read("talk.wav")[0][::-1], 16000)
    flags = "--speakers", "talk.rttm", "--components", 2, "--out-dir", "models"
    run("gmm-train", "talk.wav", *flags)
    run("gmm-train", "other.wav", *flags, status=1, says="made from another recording")


@pytest.mark.parametrize("channels", ["12", "01", "AB"])
def test_each_channel_gets_its_own_turns(run, voices, channels):
    soundfile.write("call.wav", np.column_stack(list(voices.values())), 16000)
    rows = zip(channels, voices, strict=True)
    Path("call.rttm").write_text(
        "".join(f"SPEAKER call {n} 0 5 <NA> <NA> {who} <NA> <NA>\n" for n, who in rows)
    )
    done = run("pat-pitch", "call.wav", "--channel", "each", "--speakers", "call.rttm", "--summary")
    assert [row["speaker"] for row in done.rows] == list(voices)


def test_without_usable_turns_nothing_is_measured(run, voices):
    for text in "", RTTM + RTTM.replace("john", "zoe").replace("ljspeech", "eve"):
        Path("talk.rttm").write_text(text)
        assert not run(
            "pat-pitch", "talk.wav", "--speakers", "talk.rttm", "--summary", status=1, says="no turns"
        ).out


def test_points_follow_the_turns_and_segments_bound_them(run, voices):
    assert [
        row["speaker"]
        for row in run("pat-measure", "talk.wav", "--speakers", "talk.rttm", "--points", 1).rows
    ] == ORDER
    Path("segments").write_text("one talk 0.5 1.2\ntwo talk 1.4 2\n")
    done = run("gmm-diarize", "talk.wav", "--segments", "segments", "--format", "csv")
    assert (done.column("start").tolist(), done.column("end").tolist()) == ([0.5, 1.4], [1.2, 2])


@pytest.mark.parametrize("labels", [["--no-labels"], []])
def test_every_turn_is_normalized_to_the_voices_pitch(run, voices, labels):
    Path("talk.lab").write_text("0 5 a\n5 10 b\n")
    voice = Path(__file__).parents[1] / "released/format1/voice.h5"
    flags = "-m", voice, "--speakers", "talk.rttm", "-o", "out.wav", *labels
    run("lsp-normalize", "talk.wav", *flags, says="" if labels else "labels")
    assert soundfile.info("out.wav").duration == 10
    medians = run("pat-pitch", "out.wav", "--speakers", "talk.rttm", "--summary").column("median")
    assert medians == pytest.approx(
        [pat_tools.model_info(voice)["training"]["median_pitch_hz"]] * 2, rel=0.05
    )


@pytest.mark.parametrize("command", ["lsp-train", "pat-train"])
def test_other_trainers_take_the_whole_recording(run, voices, command):
    run(
        command,
        "talk.wav",
        "--speakers",
        "talk.rttm",
        "-o",
        "m.h5",
        says="2 speakers" * (command == "lsp-train"),
    )
    assert pat_tools.model_info("m.h5")["training"]["recordings"] == 1
