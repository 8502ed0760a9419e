import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pat_tools.alignment import lexicon, words
from pat_tools.alignment.guessing import Guesser
from pat_tools.errors import InputError
from pat_tools.formats.labels import transcripts

pytest.importorskip("pocketsphinx")


def split(text):
    return words.split(text, lexicon.bundled())


def can_be_read(text, said):
    parts = [part for word in split(text) for part in word.parts]
    choices = ("|".join(re.escape("".join(f"{each} " for each in way)) for way in part) for part in parts)
    return re.fullmatch("".join(f"(?:{choice})" for choice in choices), f"{said} ")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\u2018Don\u2019t,\u2019 said Zoë\u2014naïvely…", "don't said zoe naively"),
        ("Mr. and Dr. Müller-Smith of the U.S.", "mister and doctor muller smith of the u. s."),
        ("in 1984, 1905 and 2007", "in nineteen eighty four nineteen oh five and two thousand and seven"),
        ("1,234,567", "one million two hundred thirty four thousand five hundred sixty seven"),
        ("the 21st, 12th and 40th", "the twenty first twelfth and fortieth"),
        ("the 1960s and '90s", "the nineteen sixties and nineties"),
        ("$3.50 & £1", "three dollars and fifty cents and one pound"),
        ("$2.5 million, $4m", "two point five million dollars four million dollars"),
        ("-0.25% or .5", "minus zero point two five percent or point five"),
        ("5 \u00b5m", "five micro meters"),
        ("at 9:05 or 10:00", "at nine oh five or ten o'clock"),
        ("3/4 of 1½ kg", "three quarters of one and a half kilograms"),
        ("pp. 10-12, No. 007", "pages ten to twelve number oh oh seven"),
        ("Henry VIII, e.g. on MP3", "henry the eighth for example on m. p. three"),
        ("[door slams] so <unk> (he said) (laughs) * soft\u00adly", "so he said softly"),
    ],
)
def test_written_forms_can_be_read_as_people_say_them(text, said):
    assert can_be_read(text, said)


def test_labels_are_the_users_words():
    found = split('"Well--Mr. O\u2019Neil\'s well-known café" (U.S.) costs $1,200.50, or 5%.')
    expected = "Well Mr. O\u2019Neil's well-known café U.S. costs $1,200.50 or 5%"
    assert [word.label for word in found] == expected.split()


@given(st.text(st.sampled_from("aehIVXs019$%&½é.,:/-' \n[]\u2019") | st.characters(), max_size=14))
def test_any_text_is_refused_or_can_be_pronounced(text):
    try:
        found = split(transcripts.spoken(text))
    except InputError:
        return
    for spelling in {each for word in found for part in word.parts for way in part for each in way}:
        ways = lexicon.pronounce(spelling, {})
        assert ways and all(way and transcripts.ARPABET.issuperset(way.split(" ")) for way in ways)


@given(
    st.lists(st.sampled_from(["We", "don\u2019t", "café", "well-known", "21st", "$5", "U.S."]), min_size=1),
    st.sampled_from(
        [" ", ", ", "\r\n", "\r", "\t", "\u00a0", " \u2014 ", "… ", "” “", " [noise] ", "!\n\x1b[0m"]
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
)
def test_words_survive_any_way_of_saving(tmp_path_factory, said, between, encoding):
    path = tmp_path_factory.getbasetemp() / "saved.txt"
    path.write_bytes((between.join(said) + between).encode(encoding))
    assert [word.label for word in split(transcripts.spoken(transcripts.load(str(path))))] == said


def test_most_words_left_out_of_the_dictionary_are_guessed_exactly():
    known = dict(lexicon.bundled())
    held = {word: known.pop(word) for word in random.Random(0).sample(list(filter(str.isalpha, known)), 40)}
    guess = Guesser(known)
    assert sum(guess(word)[0] == phones for word, phones in held.items()) > 20
