"""A saved network names its inputs, and a name means for ever what it meant when it was released.

`features.json` holds each one's mean and mean square on the example. A new feature adds an entry there.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pat_tools
from pat_tools.dsp.signal.stream import from_array
from pat_tools.formats import store
from pat_tools.pat.enhance import enhancer, live
from pat_tools.pat.enhance.features import CUES, FEATURES, Features
from pat_tools.pat.enhance.format1 import features
from pat_tools.pat.pitch.decoding import PitchDecoding
from pat_tools.pat.pitch.features.feature_set import STRIDE
from pat_tools.pat.pitch.features.format1 import CANDIDATE_FEATURES
from pat_tools.pat.pitch.live import LivePathFinder
from pat_tools.pat.pitch.path import PathFinder
from pat_tools.pat.pitch.ranges import grid_range
from pat_tools.pat.pitch.tracker import pitch_and_voicing
from pat_tools.pat.tube.observation import observe_whitened
from pat_tools.pat.tube.recording import Recording

HERE = Path(__file__).parent
RELEASED = HERE / "format1/built-in.h5"


def within_limits(model, observation, limits):
    """The track that the enhancer's features were recorded with, from a search of these limits alone."""
    networks, allowed = model.networks, grid_range(model.settings, limits)
    path = PathFinder(model.tracker.scorer, networks.feature_set).path(
        networks.candidates, observation, allowed
    )
    f0, voicing = pitch_and_voicing(observation, path, networks.frames(networks.inputs(path)), limits)
    return PitchDecoding(f0.clip(*limits), voicing, voicing > 0.5, np.zeros(len(f0), int))


def moments(speech):
    """The path's features include its candidates'."""
    model, noisy = (
        pat_tools.load_model(RELEASED),
        speech + np.random.RandomState(0).normal(0, 0.003, len(speech)),
    )
    settings, recording = model.settings, Recording(from_array(noisy, 16000))
    (observation,) = observe_whitened(settings, recording, stride=STRIDE)
    second, groups = pat_tools.load_model(HERE / "format2/pat.h5"), {}
    for name, own, networks, kind in [
        ("frames", model, model.networks, PathFinder),
        ("format2.frames", second, second.networks, PathFinder),
        ("format2.live_frames", second, second.live_networks, LivePathFinder),
    ]:
        finder, feature_set = kind(own.tracker.scorer, networks.feature_set), networks.feature_set
        path = finder.path(
            networks.candidates, observation if kind is PathFinder else next(finder.observe(recording))
        )
        groups[name] = feature_set.path.views(path.features.T)
        groups[f"{name}.cues"] = dict(zip(feature_set.cues, path.cues, strict=True))
    decoded = within_limits(model, observation, (60, 500))
    ((_, _, measured),) = features.observe(recording.stream, decoded, None)
    groups |= {
        "enhancer": features.ENHANCER_FEATURES.views(measured.inputs.T),
        "enhancer.cues": dict(zip(features.CUE_NAMES, measured.cues, strict=True)),
    }
    for name, is_live, ((_, _, measured, _),) in [
        ("format2.enhancer", False, enhancer.observe(recording.stream, decoded, None)),
        ("format2.live_enhancer", True, live.observe(recording.stream)),
    ]:
        inputs, cues = Features(live=is_live)(measured)
        groups[name], groups[f"{name}.cues"] = FEATURES.views(inputs.T), dict(zip(CUES, cues, strict=False))
    return {
        f"{group}.{name}": [float(np.mean(values)), float(np.mean(values**2))]
        for group, own in groups.items()
        for name, values in own.items()
    }


def test_released_features_keep_their_meaning(speech):
    found, expected = moments(speech), json.loads((HERE / "features.json").read_text())
    assert set(found) == set(expected)
    for name in expected:
        assert found[name] == pytest.approx(expected[name], rel=0.01, abs=0.002), name


def edited(tmp_path, inputs, arrays=None):
    stored = store.read(RELEASED)
    parts = replace(stored.parts, inputs=inputs, arrays=stored.parts.arrays | (arrays or {}))
    (tmp_path / "edited.h5").write_bytes(store.encode(replace(stored, parts=parts)))
    return tmp_path / "edited.h5"


def test_a_network_gets_the_features_that_its_file_names(speech, tmp_path):
    names, arrays = list(CANDIDATE_FEATURES.names[::-1]), store.read(RELEASED).parts.arrays
    order = CANDIDATE_FEATURES.select(np.arange(CANDIDATE_FEATURES.width), names)
    turned = {name: arrays[name][order] for name in ("candidates.centre", "candidates.spread")}
    turned["candidates.weights.0"] = arrays["candidates.weights.0"][:, order]
    model = pat_tools.load_model(edited(tmp_path, {"candidates": names}, turned))
    found, expected = (pat_tools.pitch(speech, 16000, model=each).voicing for each in (model, RELEASED))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    pat_tools.save_model(model, tmp_path / "again.h5")
    assert pat_tools.model_info(tmp_path / "again.h5")["network_inputs"]["candidates"] == names


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"frames": ["jitter"]}, "'jitter', which is unknown, so upgrade"),
        ({"enhancer.cues": ["comb"]}, "upgrade"),
        ({"frames.cues": ["comb"]}, "upgrade"),
        ({"candidates": ["semitones"]}, "damaged"),
    ],
)
def test_features_that_do_not_fit_are_refused(tmp_path, inputs, cause):
    with pytest.raises(pat_tools.PatError, match=cause):
        pat_tools.load_model(edited(tmp_path, inputs))
