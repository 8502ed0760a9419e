"""`pat-pitch --live`."""

from pat_tools.api.common import models
from pat_tools.api.common.choices import check_hop
from pat_tools.api.common.live import LiveStream
from pat_tools.api.common.pat_command import measured_noise
from pat_tools.api.pat_pitch import check_unvoiced
from pat_tools.arguments import public
from pat_tools.corpus import live
from pat_tools.corpus.inputs.recordings import AudioInput, Inputs
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.source import Name
from pat_tools.dsp.signal import frames
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.errors import UsageError
from pat_tools.formats import kinds
from pat_tools.formats.tables import tracks
from pat_tools.pat.default import DefaultModel
from pat_tools.pat.model import PatModel
from pat_tools.pat.pitch import ranges
from pat_tools.pat.pitch.candidates import CandidateScorer
from pat_tools.pat.pitch.live import LiveTracking
from pat_tools.pat.pitch.tracker import TrackerNetworks
from pat_tools.pat.tube.observation import measure_background


def _checked(
    model: PatModel, hop: float, fmin: float | None, fmax: float | None
) -> tuple[DefaultModel, TrackerNetworks]:
    check_hop(hop)
    if not isinstance(model, DefaultModel) or not model.live_networks:
        raise UsageError("this model has no live tracker; train one with pat-train --live, or leave out -m")
    ranges.search_range(model.settings, fmin, fmax)
    return model, model.live_networks


class LiveTracker(LiveStream[PitchTrack]):
    """Tracks one stream at `rate`. Each result is the next part of its track, which may have no frames.

    A frame is final 40 ms after its centre at the latest, or 50 ms at another `hop`. The options are those
    of `Tracker`.
    """

    @public()
    def __init__(
        self,
        rate: float,
        model: PatModel | Name | None = None,
        *,
        hop: float = frames.HOP,
        fmin: float | None = None,
        fmax: float | None = None,
        noise: AudioInput | None = None,
    ) -> None:
        model, networks = _checked(models.load_model(model), hop, fmin, fmax)
        settings = model.settings
        background = measured_noise(noise, rate, lambda stream: measure_background(stream, settings))
        scorer, limits = CandidateScorer(model.tube, settings), ranges.search_range(settings, fmin, fmax)
        super().__init__(rate, lambda rate: LiveTracking(scorer, networks, rate, hop, limits, background))


def write(
    inputs: Inputs,
    destination: DestinationOptions,
    *,
    model: Name | None,
    hop: float,
    fmin: float | None,
    fmax: float | None,
    noise: Name | None,
    unvoiced: str,
) -> None:
    check_unvoiced(unvoiced)
    loaded, _ = _checked(models.load_model(model), hop, fmin, fmax)  # Wrong options need not wait for audio.

    def start(audio: live.LiveInput) -> live.LiveOutput:
        tracker = LiveTracker(audio.rate, loaded, hop=hop, fmin=fmin, fmax=fmax, noise=noise)

        def rows(track: PitchTrack) -> bytes:
            return b"".join(tracks.rows(audio.name, track, unvoiced))

        return live.LiveOutput(
            tracks.HEADER, lambda samples: rows(tracker.push(samples)), lambda: rows(tracker.finish())
        )

    live.run(start, kinds.CSV, models.files([model, noise]), inputs, Destination(**destination))
