"""Arrays and results serve wherever a path does, and wrong arguments raise a `PatError`."""

import inspect

import numpy as np
import pytest
import soundfile

import pat_tools

RATE = 16000
FEW = {"components": 4}


def same_model(one, other):
    np.testing.assert_equal(one.parts().arrays, other.parts().arrays)


def test_an_editor_sees_every_name_and_keyword():
    assert {"pitch", "Tracker", "PitchTrack", "PatError"} <= set(dir(pat_tools))
    for name in set(pat_tools.__all__) - {"PatError", "Notice"}:
        own = getattr(pat_tools, name)
        for function in filter(None, [own, getattr(own, "write", None)]):
            for parameter in inspect.signature(function).parameters.values():
                assert parameter.kind is not parameter.VAR_KEYWORD, name
                assert parameter.annotation is not parameter.empty or parameter.name == "self", name
    assert inspect.signature(pat_tools.pitch).parameters["hop"].default == 0.01


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: pat_tools.pitch(x, RATE, fmaxx=300), "fmaxx"),
        (lambda x: pat_tools.pitch(x, RATE, fmax="300"), "fmax"),
        (lambda x: pat_tools.pitch(x), "rate"),
        (lambda x: pat_tools.pitch(None), "audio"),
        (lambda x: pat_tools.pitch({"samples": x}, RATE), "audio"),
        (lambda x: pat_tools.pitch(x, RATE, model=3), "model"),
        (lambda x: pat_tools.pitch(x, RATE, settings=["iterations=1"]), "settings"),
        (lambda x: pat_tools.synthesize(x, RATE, mode="loud"), "mode"),
        (lambda x: pat_tools.synthesize(x, RATE, pitch={"f0": x}), "pitch"),
        (lambda x: pat_tools.Synthesizer().speak(x), "track"),
        (lambda x: pat_tools.Tracker().write([(x, RATE)], outdir="out"), "outdir"),
        (lambda x: pat_tools.train_speaker(x), "inputs"),
        (lambda x: pat_tools.train_speaker([x]), "inputs"),
        (lambda x: pat_tools.normalize(x, pat_tools.load_model(), RATE), "model"),
        (lambda x: pat_tools.score(x, [pat_tools.load_model()], RATE), "speaker_models"),
        (lambda x: pat_tools.save_model("a.h5", "b.h5"), "model"),
    ],
)
def test_wrong_arguments_are_named(speech, call, cause):
    with pytest.raises(pat_tools.PatError, match=cause):
        call(speech)


def test_numpy_numbers_and_lists_of_samples_will_do(speech):
    expected = pat_tools.pitch(speech, RATE, fmax=300).f0
    np.testing.assert_array_equal(
        pat_tools.pitch(list(speech), np.int64(RATE), fmax=np.float32(300)).f0, expected
    )
    np.testing.assert_array_equal(pat_tools.pitch((speech, RATE), fmax=300).f0, expected)


def test_results_serve_as_inputs(speech, tmp_path):
    higher = pat_tools.synthesize(speech, RATE, pitch_shift=3)
    own, track = pat_tools.pitch(speech, RATE), pat_tools.pitch(higher)
    following = pat_tools.pitch(pat_tools.synthesize(speech, RATE, pitch=track))
    assert pat_tools.evaluate(following, track)[-1].values["RMS"] < 4
    assert pat_tools.evaluate(own, track)[-1].values["RMS"] > 10
    np.testing.assert_array_equal(pat_tools.pitch(speech, RATE, voicing=track).f0 > 0, track.f0 > 0)

    clusters, synthesizer = pat_tools.cluster(higher), pat_tools.Synthesizer()
    synthesizer.write_spoken(clusters, output=tmp_path / "coded.wav")
    np.testing.assert_allclose(
        soundfile.read(tmp_path / "coded.wav")[0], synthesizer.speak(clusters).samples, atol=1e-4
    )
    assert pat_tools.model_info(pat_tools.load_model())["settings"] == pat_tools.model_info()["settings"]


def test_noise_as_an_array_is_noise_as_a_file(speech, tmp_path):
    white = np.random.default_rng(0).normal(0, 0.03, len(speech)).astype(np.float32)
    soundfile.write(tmp_path / "noise.wav", white, RATE, "FLOAT")
    noisy = speech + white[::-1]
    expected = pat_tools.pitch(noisy, RATE, noise=tmp_path / "noise.wav").voicing
    assert not np.array_equal(pat_tools.pitch(noisy, RATE).voicing, expected)
    for noise in white, (white, RATE):
        np.testing.assert_allclose(pat_tools.pitch(noisy, RATE, noise=noise).voicing, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("train", "settings"),
    [("train_speaker", FEW), ("train_voice", None), ("train", {"voiced_clusters": 3, "iterations": 1})],
)
def test_arrays_train_as_files_do(speech, tmp_path, train, settings):
    soundfile.write(tmp_path / "a.wav", speech, RATE)
    from_file, from_array = (
        getattr(pat_tools, train)(inputs, settings=settings)
        for inputs in (tmp_path / "a.wav", [(speech, RATE)])
    )
    same_model(from_file, from_array)


def test_arrays_reach_other_processes(example, speech, tmp_path):
    halves = [(half, RATE) for half in np.array_split(speech, 2)]
    speaker = pat_tools.train_speaker(halves, settings=FEW, jobs=2)
    same_model(speaker, pat_tools.train_speaker(halves, settings=FEW, jobs=1))
    other = pat_tools.train_speaker(example.with_name("synthetic-ljspeech.flac"), settings=FEW)
    assert [each.rank for each in pat_tools.score(halves[0], {"own": speaker, "other": other})] == [1, 2]
    pat_tools.Tracker().write(halves, out_dir=tmp_path, jobs=2)
    assert len(list(tmp_path.glob("*.f0.csv"))) == 2


def test_an_alignment_serves_as_labels(example, speech, tmp_path):
    alignment = pat_tools.align(speech, RATE, text=example.with_suffix(".txt").read_text())
    pat_tools.Aligner().write(example, output=tmp_path / "a.TextGrid")
    voice = pat_tools.train_voice([(speech, RATE)], labels=alignment)
    same_model(voice, pat_tools.train_voice(example, labels=tmp_path / "a.TextGrid"))
    np.testing.assert_array_equal(
        pat_tools.normalize(speech, voice, RATE, labels=alignment).samples,
        pat_tools.normalize(example, voice, labels=tmp_path / "a.TextGrid").samples,
    )
