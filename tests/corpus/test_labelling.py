import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from pat_tools.corpus.inputs.recordings import Inputs
from pat_tools.corpus.sidecars.labels import Labels
from pat_tools.corpus.source import Source
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.labels import label_files, textgrid


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, label="a", text=None):
    """A second of one phone."""
    grid = textgrid.encode({"phones": Segments.of_frames([label] * 101, 1)}, 1).decode()
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text or (grid if name.lower().endswith("grid") else f"0.0 1.0 {label}\n"))


def audio(path):
    return Source(path, Path(path).stem, path)


def phone(found_in, source, alone=False):
    found = found_in.find(audio(source) if isinstance(source, str) else source, 1.0, 16000, alone=alone)
    return found and found.labels[0]


def test_labels_beside_the_audio():
    for name in "x.TEXTGRID", "x.lab", "y.1.Phn", "z.clusters.TextGrid", "w.txt", "d/x.lab":
        save(name, name)
    save("w.lab", text="a transcript")
    save("v.TextGrid", "")
    beside = Labels()
    names = ["x.wav", "y.1.flac", "d/x.wav", "w.wav", "v.wav", "z.wav", "z.clusters.wav", "gone/x.wav"]
    assert [phone(beside, name) for name in names] == [
        "x.TEXTGRID",
        "y.1.Phn",
        "d/x.lab",
        "w.txt",
        *[None] * 4,
    ]
    assert [beside.files_for(audio(each)) for each in ("x.flac", "z.wav")] == [["x.TEXTGRID", "x.lab"], []]
    assert phone(beside, Source("key", "key", "d/x.wav")) == "d/x.lab"
    assert phone(beside, Source("-", "stdin", "x.wav", is_spooled=True)) is None


@pytest.mark.parametrize("path", [None, "."])
def test_a_channel_takes_its_own_labels_first(path):
    save("x.TextGrid", "both")
    save("x.ch2.lab", "right")
    assert [phone(Labels(path), audio("x.wav").one_channel(n)) for n in (1, 2)] == ["both", "right"]


def test_a_folder_is_matched_by_path():
    for name in "anna/1.lab", "ben/1.TextGrid", "ben/1.txt", "2.lab", "key.3.lab":
        save(f"labels/{name}", name)
    folder = Labels(Path("labels"))
    names = ["/corpus/anna/1.wav", "ben/1.wav", "cleo/1.wav", "cleo/2.wav"]
    assert [phone(folder, name) for name in names] == ["anna/1.lab", "ben/1.TextGrid", None, "2.lab"]
    assert phone(folder, Source("key.3", "key.3", "make it", run=b"1")) == "key.3.lab"
    assert folder.files_for(audio("anna/1.wav")) == ["labels/anna/1.lab"]


def test_equal_matches_are_refused():
    save("labels/anna/1.lab")
    save("labels/ben/1.TextGrid")
    save("all.mlf", text='"*/anna/1.lab"\n0 1 a\n.\n"*/ben/1.lab"\n0 1 a\n.\n')
    for path in "labels", "all.mlf":
        with pytest.raises(InputError, match=f"^{path}.*equally well"):
            phone(Labels(path), "1.wav")


def test_one_file_serves_a_lone_recording_whatever_its_name():
    save("labels/x.lab")
    one = Labels("labels/x.lab")
    assert [phone(one, "y.wav", alone=True), phone(one, "y.wav"), phone(one, "d/x.wav")] == ["a", None, "a"]
    assert one.files_for(audio("y.wav")) == ["labels/x.lab"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("all.ctm", "x 1 0 0.5 a\ny.1 1 0 1 b\nz 1 0 9 c\nx 1 0.5 0.5 d\n"),
        ("all.mlf", '#!MLF!#\n"*/x.rec"\n0 1.0 a\n.\n"*/y.1.lab"\n0 1.0 b\n.\n"z.lab"\n0 9.0 c\n.\n'),
    ],
)
def test_a_corpus_in_one_file_is_read_once(monkeypatch, name, text):
    save(name, text=text)
    sent = pickle.dumps(Labels(name))
    monkeypatch.delattr(label_files, "readers")
    found = [phone(pickle.loads(sent), each, alone=True) for each in ("d/x.wav", "y.1.wav", "w.wav")]
    assert found == ["a", "b", None]
    with pytest.raises(InputError, match=f"^{name}: the labels end at 9 s"):
        phone(pickle.loads(sent), "z.wav")


def test_a_folder_is_listed_once_in_each_run(monkeypatch):
    earlier = Labels()
    assert phone(earlier, "x.wav") is None
    save("x.lab")
    later = Labels()
    assert phone(later, "x.wav") == "a"
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        assert phone(pickle.loads(pickle.dumps(later)), "x.flac") == "a"


def test_piped_labels_reach_a_fresh_process_that_loads_nothing_heavy():
    reading, writing = os.pipe()
    os.write(writing, b"x 1 0.0 1.0 a\n")
    os.close(writing)
    sent = pickle.dumps((Labels(f"/dev/fd/{reading}"), audio("x.wav")))
    os.close(reading)
    code = """import pickle, sys
labels, source = pickle.load(sys.stdin.buffer)
assert labels.find(source, 1, 8000, alone=False).labels == ["a"]
assert not {"numba", "scipy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], input=sent, check=True)


@pytest.mark.parametrize(
    ("path", "cause"),
    [("gone.ctm", "No such file"), (".", "found no label files"), (os.devnull, "it is empty")],
)
def test_a_useless_path_is_refused_at_once(path, cause):
    with pytest.raises(InputError, match=f"^{path}: {cause}"):
        Labels(path)


def test_real_labels_fit_their_audio(corpora):
    with Inputs([corpora / "phones", corpora / "formats/phn"]).recordings() as sources:
        beside = Labels()
        for source in sources:
            info = soundfile.info(source.target)
            assert len(beside.find(source, info.duration, info.samplerate, alone=False).labels) > 5
    stereo = audio(str(corpora / "formats/textgrid/fave_stereo.wav"))
    found = Labels(tier="Speaker 1 - phone").find(stereo, 7.15, 18000, alone=True)
    assert set(found.labels) == {"", "aa", "iy"}
