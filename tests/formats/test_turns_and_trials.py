import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.labels import textgrid, turns
from pat_tools.formats.labels.spans import Span, no_delay
from pat_tools.formats.tables import trials

SPANS = [Span(0.5, 2, "anna"), Span(2, 3.25, "Ben 2")]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 10), st.sampled_from("abc")), max_size=12))
def test_exclusive_turns_are_the_times_that_one_speaker_has(rows):
    found = turns.exclusive([Span(start, start + length, who) for start, length, who in rows])
    for time, at in zip(times := np.arange(0.5, 40), found.at(times), strict=True):
        speaking = {who for start, length, who in rows if start < time < start + length}
        assert ({found.labels[at]} if at >= 0 else set()) == (speaking if len(speaking) == 1 else set())


@pytest.mark.parametrize(
    "text",
    [
        "SPEAKER rec 1 0.5 1.5 <NA> <NA> anna <NA> <NA>\nSPEAKER rec 1 2 1.25 <NA> <NA> Ben 2 <NA> <NA>\n",
        ";; by hand\nSPKR-INFO rec 1 <NA> <NA> <NA> unknown anna <NA>\n"
        "SPEAKER\trec\t1\t0,5\t1,5\t<NA>\t<NA>\tanna\t<NA>\n"
        "SPEAKER\trec\t1\t2\t1,25\t<NA>\t<NA>\tBen 2\t0.9\t<NA>",
        "SPEAKER rec 1 0.5* 1.5* <NA> <NA> anna <NA>\nSPEAKER rec 1 2* 1.25 <NA> <NA> Ben 2 <NA> <NA>\n",
        "SPEAKER rec 1 0.5 1.5 <na> <na> anna <na> <na>\nSPEAKER rec 1 2 1.25 <na> <na> Ben 2 <na> <na>\n",
        "; SPEAKER rec 1 7 1 <NA> <NA> zoe <NA>\nSU rec 1 0.5 1 <NA> question SPEAKER <NA>\n"
        "SPEAKER rec 1 0.5 1.5 <NA> <NA> anna <NA>\nSPEAKER rec 1 2 1.25 <NA> <NA> Ben 2 <NA> <NA>\n",
        "file;speaker;start;end\nrec;anna;0,5;2\nrec;Ben 2;2;3,25\n",
    ],
)
def test_turns_as_other_tools_write_them(text):
    assert turns.has_turns(text) and turns.decode(text) == {("rec", 1): SPANS}


def test_an_utt2spk_is_not_turns_and_a_bad_row_is_named():
    assert not turns.has_turns("SPEAKER file\na.wav anna\n")
    with pytest.raises(InputError, match="line 2"):
        turns.decode("SPEAKER rec 1 0 1 <NA> <NA> a\nSPEAKER rec 1 0:02 1 <NA> <NA> b\n")


def test_a_textgrid_has_a_tier_of_speakers_or_a_tier_for_each():
    both = turns.exclusive(SPANS)
    own = [Segments(np.array([start]), np.array([end]), ["hello there"]) for start, end, _ in SPANS]
    for tiers in (
        {"words": own[0], "Speaker": both},
        {"Mary": both},
        {"anna - words": own[0], "Ben 2": own[1]},
    ):
        assert turns.of_textgrid(textgrid.encode(tiers, 4).decode(), no_delay) == SPANS


@pytest.mark.parametrize(
    "text",
    [
        "a x target\nb x nontarget\n",
        "1 a x\r\n0 b x",
        "a x\ttarget\nb\tx nontarget\n",
        "modelid\tsegment\tside\ttargettype\na\tx\ta\ttarget\nb\tx\ta\tnontarget\n",
        "My trials\nmodel;test;label\na;x;Target\n;;\nb;x;nontarget\n",
        '"","V1","V2","V3"\n"1","a","x","target"\n"2","b","x","nontarget"\n',
    ],
)
def test_trials_as_people_save_them(tmp_path, text):
    (path := tmp_path / "trials").write_text(text)
    assert trials.read(str(path)) == [("a", "x", True), ("b", "x", False)]


@pytest.mark.parametrize(
    "text", ["a x target\nb x\n", "a x traget\nb x target\n", "b x\na x target\n", "", "a\n"]
)
def test_a_trial_is_never_passed_over(tmp_path, text):
    (path := tmp_path / "trials").write_text(text)
    with pytest.raises(InputError):
        trials.read(str(path))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 7 0\n0 7 2\n", [("7", "0", True), ("7", "2", False)]),
        ("1 7 0\n2 7 1\n", [("1", "7", False), ("2", "7", True)]),
        ("lee,a x;1 target\n", [("lee,a", "x;1", True)]),
        ("7,x,A,target,Y,N\n7,x,B,nontarget,Y,N\n", [("7", "x:ch1", True), ("7", "x:ch2", False)]),
        ("modelid\tsegmentid\tside\n1\tx.sph\ta\n", [("1", "x.sph", None)]),
    ],
    ids=["label first", "label last", "punctuation", "two sides", "no key"],
)
def test_names_are_told_from_labels_and_sides(tmp_path, text, expected):
    (path := tmp_path / "trials").write_text(text)
    assert trials.read(str(path)) == expected


def test_a_row_of_a_nist_key_that_lacks_its_side_is_named(tmp_path):
    (path := tmp_path / "trials").write_text("7,x,a,target\n7,y,nontarget\n")
    with pytest.raises(InputError, match="7,y,nontarget"):
        trials.read(str(path))


def test_a_first_trial_is_not_a_header(tmp_path):
    (path := tmp_path / "trials").write_text("speaker1 test_a target\nspeaker2 test_a nontarget\n")
    assert len(trials.read(str(path))) == 2


def test_pauses_comments_and_sentences_are_not_speakers():
    def tier(*labels):
        return Segments(np.arange(len(labels)), np.arange(len(labels)) + 1, labels)

    def speakers(tiers):
        return [span.label for span in turns.of_textgrid(textgrid.encode(tiers, 2).decode(), no_delay)]

    assert speakers(
        {"a - words": tier("hi", "sil"), "b - words": tier("sp", "hi"), "comments": tier("x")}
    ) == ["a", "b"]
    assert speakers({"Anna": tier("hello there", "how are you")}) == ["Anna"] * 2
    with pytest.raises(InputError, match="not clear who speaks"):
        speakers({"silences": tier("sounding", "silent")})
