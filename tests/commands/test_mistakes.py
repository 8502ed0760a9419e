"""A newcomer's mistakes get a message that says what to do instead."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pat_tools

RTTM = "SPEAKER talk 1 0.1 0.5 <NA> <NA> anna <NA> <NA>\n"


@pytest.fixture
def talk(run, speech):
    soundfile.write("talk.wav", speech[:16000], 16000)
    return "talk.wav"


@pytest.fixture(scope="module")
def john(example, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "john.h5"
    pat_tools.train_speaker(example, settings={"components": 2}, output=path, jobs=1)
    return path


@pytest.mark.parametrize(
    ("name", "text", "option"),
    [
        ("talk.TextGrid", 'File type = "ooTextFile"\nObject class = "TextGrid"\n', "--segments"),
        ("talk.rttm", RTTM, "--speakers"),
        ("wav.scp", "talk talk.wav\n", "--list"),
    ],
)
def test_a_side_file_given_as_audio_is_sent_to_its_option(run, name, text, option):
    Path(name).write_text(text)
    run("pat-pitch", name, status=1, says=f"{name}: it is not audio; give it with {option}")


def test_rttm_given_as_segments_is_sent_to_speakers(run, talk):
    Path("turns").write_text(RTTM)
    run("pat-pitch", talk, "--segments", "turns", status=2, says="RTTM, which goes with --speakers")


def test_a_folder_given_as_a_voice_is_sent_to_training(run, talk):
    Path("anna").mkdir()
    run("lsp-normalize", talk, "-m", "anna", "-o", "out.wav", status=1, says="model file from lsp-train")


@pytest.mark.parametrize(
    ("words", "missing"), [("my talk.wav -o out.wav", "my"), ("talk.wav out.wav", "out.wav")]
)
def test_a_missing_input_is_named_before_a_folder_is_advised(run, talk, words, missing):
    run("pat-synth", *words.split(), status=2, says=f"and {missing} does not exist; quote")


def test_only_segments_of_one_recording_are_advised_to_splice(run, talk):
    Path("segments").write_text("a talk 0.1 0.3\nb talk 0.5 0.7\n")
    run("pat-synth", talk, "--segments", "segments", "-o", "out.wav", status=2, says="or --splice")
    shutil.copy(talk, "other.wav")
    assert "--splice" not in run("pat-synth", talk, "other.wav", "-o", "out.wav", status=2).err


def test_a_continuum_without_its_repeated_option_is_refused_before_any_work(run, talk):
    flags = "--pitch-shift", -2, 0, "--out-dir", "stimuli"
    run("pat-synth", talk, *flags, status=2, says="repeat --pitch-shift before each value")
    assert not Path("stimuli").exists()
    shutil.copy(talk, "0")
    run("pat-synth", *flags)
    assert Path("stimuli/0.wav").exists()


def test_a_number_of_speakers_is_sent_to_count(run, talk):
    run("gmm-diarize", talk, "--speakers", 3, status=2, says="--count says how many")
    assert b"--speakers FILE" not in run("gmm-diarize", "--help").out


@pytest.mark.parametrize(
    ("trial", "has_model", "advice"),
    [
        ("john talk", False, "give speaker models with -m"),
        ("talk john", True, "the enrolment comes first"),
        ("john utt1", True, "names such as talk.wav"),
    ],
)
def test_a_name_that_trials_cannot_find_gets_advice(run, talk, john, trial, has_model, advice):
    Path("trials").write_text(f"{trial} target\n")
    run("gmm-score", talk, *["-m", john] * has_model, "--trials", "trials", status=1, says=advice)


def test_a_kaldi_list_given_as_the_trials_audio_is_sent_to_its_option(run):
    Path("wav.scp").write_text("a talk.wav\n")
    Path("trials").write_text("1 a a\n")
    run("gmm-score", "wav.scp", "--trials", "trials", status=1, says="give wav.scp with --list")


def test_trials_and_their_recordings_need_each_other(run):
    Path("trials").write_text("1 a.wav b.wav\n")
    run("gmm-score", "--trials", "trials", status=2, says="folder that holds the trials' recordings")
    run("gmm-score", "trials", status=2, says="with --trials")


def test_a_summary_that_cannot_be_made_reads_no_recording(run, talk):
    Path("wav.scp").write_text(f"a touch read; cat {talk} |\n")
    Path("trials").write_text("1 a a\n0 a b\n")
    flags = "--list", "wav.scp", "--allow-commands", "--trials", "trials"
    run("gmm-score", *flags, "--summary", status=1, says="b: the trials name it")
    assert not Path("read").exists()
    assert len(run("gmm-score", *flags, status=1).rows) == 1
    assert Path("read").exists()


def test_a_rate_that_a_file_does_not_have_gets_a_notice(talk):
    with pytest.warns(pat_tools.Notice, match="its own rate of 16000 Hz"):
        assert pat_tools.analyze(talk, 22050).rate == 16000
    with warnings.catch_warnings(action="error", category=pat_tools.Notice):
        assert pat_tools.analyze(talk, 16000).rate == 16000
        assert pat_tools.LiveEnhancer(48000, noise=talk).rate == 48000


@pytest.mark.parametrize(
    ("block", "advice"),
    [(bytes(320), "frombuffer"), (np.zeros((1, 160)), "transpose"), (np.zeros((2, 160)), "transpose")],
    ids=["bytes", "mono", "stereo"],
)
def test_a_block_in_another_layout_is_refused(block, advice):
    with pytest.raises(pat_tools.PatError, match=advice):
        pat_tools.LiveTracker(16000).push(block)
