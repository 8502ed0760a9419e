from contextlib import suppress

import numpy as np
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

from pat_tools.dsp.signal.frames import frame_count
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError
from pat_tools.formats.labels import label_files, textgrid
from pat_tools.formats.labels.spans import AudioInfo

AWKWARD = ["ʃə̃", 'say "a"', '"', "two\nlines", "=1+1", "+", "-5", "@", "! [3]", "xmin = 2", "𝼀", " a "]


def evenly(names, duration=1.0):
    edges = np.linspace(0, duration, len(names) + 1)
    return Segments(edges[:-1], edges[1:], names)


def rows(segments):
    return list(zip(segments.starts, segments.ends, segments.labels, strict=True))


def short(*tiers):
    """A second in the short form, from (name, label) pairs. A tier without a label has points."""
    text = f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0 1 <exists> {len(tiers)}\n'
    for name, label in tiers:
        kind, item = ("IntervalTier", f'0 1 "{label}"') if label else ("TextTier", '0.5 "H*"')
        text += f'"{kind}" "{name}" 0 1 1 ! a "comment", 7\n{item}\n'
    return text


def phones(text, tier=None, channel=None):
    return textgrid.phones(textgrid.decode(text), tier, AudioInfo(1.0, 16000, channel))


def assert_read_as_by_praat(path):
    grid, tiers = parselmouth.read(str(path)), textgrid.decode(label_files.load(str(path)))
    assert len(tiers) == call(grid, "Get number of tiers")
    for n, tier in enumerate(tiers, 1):
        assert tier.name == call(grid, "Get tier name", n)
        assert (tier.spans is not None) == call(grid, "Is interval tier", n)
        if tier.spans is not None:
            # Praat puts an empty interval into a tier that has none.
            assert (tier.spans or [(tier.start, tier.end, "")]) == [
                tuple(
                    call(grid, f"Get {what} of interval", n, k + 1)
                    for what in ("start time", "end time", "label")
                )
                for k in range(call(grid, "Get number of intervals", n))
            ]


def test_the_segment_at_a_time():
    segments = Segments(np.array([0.1, 0.35, 0.7]), np.array([0.35, 0.5, 0.8]), "abc")
    time = np.array([0, 0.1, 0.35 - 1e-12, 0.5, 0.6, 0.8 + 1e-12, 0.9])
    assert segments.at(time).tolist() == [-1, 0, 1, 1, -1, 2, -1]
    assert evenly([]).at(time).tolist() == [-1] * 7


@given(st.integers(1, 3000), st.data())
def test_frames_come_back_from_their_runs(samples, data):
    duration = samples / 8000
    count = frame_count(duration)
    names = data.draw(st.lists(st.sampled_from("ab"), min_size=count, max_size=count))
    runs = Segments.of_frames(names, duration)
    assert [0, *runs.ends] == [*runs.starts, duration]
    assert (runs.ends > runs.starts).all()
    assert [runs.labels[n] for n in runs.at(np.arange(count) * 0.01)] == names
    assert "".join(runs.labels) in "ab" * count


def test_praat_opens_what_we_write_and_we_open_what_it_saves(tmp_path):
    path, whole = tmp_path / "a.TextGrid", evenly(AWKWARD)
    sparse = Segments(np.array([6.25e-5, 0.5]), np.array([0.25, 0.75]), ["a", "b"])
    path.write_bytes(textgrid.encode({"phones": whole, '=a "b"': sparse, "none": evenly([])}, 1.0))
    assert_read_as_by_praat(path)
    assert phones(path.read_text(), '=a "b"').labels == ["", "a", "", "b", ""]
    grid = parselmouth.read(str(path))
    call(grid, "Insert point tier", 1, "tones")
    call(grid, "Insert point", 1, 0.5, "H*")
    for save in grid.save_as_text_file, grid.save_as_short_text_file:
        save(str(path))
        assert_read_as_by_praat(path)
        assert rows(phones(label_files.load(str(path)))) == rows(whole)
    grid.save_as_binary_file(str(path))
    with pytest.raises(InputError, match="save it as a text file"):
        label_files.load(str(path))


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=5), st.floats(1e-3, 1e5))
def test_any_labels_come_back(names, duration):
    written = evenly(names, duration)
    (tier,) = textgrid.decode(textgrid.encode({names[0]: written}, duration).decode())
    assert (tier.name, rows(tier.segments(duration))) == (names[0], rows(written))


@pytest.mark.parametrize("start", ["-0", "-0.25", "0e0", "0,0"])
def test_times_as_programs_spell_them(start):
    text = short(("phones", "a")).replace("0 1 1 !", "0 1 2 !")
    found = phones(text.replace('0 1 "a"', f'{start} 6.25e-05 "" 6.25E-05 1.0 "a"'))
    assert rows(found) == [(0, 6.25e-5, ""), (6.25e-5, 1, "a")]


@pytest.mark.parametrize(
    ("tiers", "options"),
    [
        ([("words", "no"), ("Phones", "yes"), ("phone marks", None)], {}),
        ([("KAN", "no"), ("MAU", "yes")], {}),
        ([("microphone", "no"), ("Anna - phone", "yes")], {}),
        ([("words", "no"), ("Laute", "yes")], {}),
        ([("A - phones", "no"), ("B - phones", "yes")], {"tier": "b - phones"}),
        ([("phones", "no"), ("phones", "yes")], {"tier": "2"}),
        ([("ch2 phones", "yes"), ("ch1 phones", "no")], {"channel": 2}),
        ([("phones right", "no"), ("phones left", "yes")], {"channel": 1}),
    ],
)
def test_the_choice_of_tier(tiers, options):
    assert phones(short(*tiers), **options).labels == ["yes"]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (short(("A phones", "a"), ("B phones", "b")), {"channel": 1}, "--tier.*1 'A phones', 2 'B phones'"),
        (short(("words", "a")), {}, "--tier.*'words'"),
        (short(("Anna", "a whole sentence")), {}, "--tier.*'Anna'"),
        (short(("phones", "a")), {"tier": "x"}, "no tiers named 'x'.*'phones'"),
        (short(("tones", None)), {"tier": "tones"}, "points"),
        (short(("phones", "a"))[:-5], {}, "cut short"),
        (short(("phones", "a")) + '1 2 "b"', {}, "line 7: found '1' where the end"),
        (short(("phones", "a")).replace('1 "a"', '1x "a"'), {}, "line 6: found '1x' where a number"),
        (short(("phones", "a")).replace('1 "a"', '2 "a"'), {}, "end at 2 s and the audio at 1 s"),
        (short().replace("TextGrid", "Pitch 1"), {}, "Pitch"),
        ("", {}, "not a TextGrid"),
    ],
)
def test_a_textgrid_is_refused_with_its_cause(text, options, cause):
    with pytest.raises(InputError, match=cause):
        phones(text, **options)


@given(st.lists(st.tuples(st.integers(0, 150), st.text('"!019e-. \n', max_size=4)), min_size=1, max_size=3))
def test_damage_gives_nothing_but_an_input_error(edits):
    text = short(("phones", "a"), ("tones", None))
    for at, insert in edits:
        text = text[: at + 40] + insert + text[at + 41 :]
    with suppress(InputError):
        phones(text)


def test_real_textgrids_are_read_as_by_praat(corpora):
    paths = sorted((corpora / "formats/textgrid").glob("*.TextGrid"))
    assert len(paths) == 11
    for path in paths:
        assert_read_as_by_praat(path)
