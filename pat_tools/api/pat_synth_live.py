"""`pat-synth --mode enhance --live`."""

from pat_tools.api.common import models
from pat_tools.api.common.live import LiveStream
from pat_tools.api.common.pat_command import measured_noise
from pat_tools.arguments import public
from pat_tools.corpus import live
from pat_tools.corpus.inputs.recordings import AudioInput, Inputs
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.source import Name
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Network
from pat_tools.errors import UsageError
from pat_tools.formats import kinds
from pat_tools.formats.audio import wav
from pat_tools.pat.default import DefaultModel
from pat_tools.pat.enhance.enhancer import measure_floor
from pat_tools.pat.enhance.live import LiveEnhancing
from pat_tools.pat.model import PatModel


def _network(model: PatModel) -> Network:
    if not isinstance(model, DefaultModel):
        raise UsageError("a model of the paper's kind cannot clean a live stream; leave out -m")
    return model.live_enhancer or _network(models.built_in())


class LiveEnhancer(LiveStream[Floats]):
    """Cleans one stream at `rate`. Each result is the next mono samples, within full scale, and may be empty.

    A sample is final 40 ms later at the latest. Together the results are as long as the input, and aligned
    with it. A `model` without a live enhancer uses the built-in one. `noise` is as for `Synthesizer`.
    """

    @public()
    def __init__(
        self, rate: float, model: PatModel | Name | None = None, *, noise: AudioInput | None = None
    ) -> None:
        network, floor = _network(models.load_model(model)), measured_noise(noise, rate, measure_floor)
        super().__init__(rate, lambda rate: LiveEnhancing(network, rate, floor))


def write(inputs: Inputs, destination: DestinationOptions, *, model: Name | None, noise: Name | None) -> None:
    to = Destination(**destination)
    _network(loaded := models.load_model(model))

    def start(audio: live.LiveInput) -> live.LiveOutput:
        enhancer, is_raw = (
            LiveEnhancer(audio.rate, loaded, noise=noise),
            bool(inputs.raw and to.is_standard_output),
        )
        width = wav.width(audio.precise and not is_raw)

        def header(size: int = wav.UNKNOWN_SIZE) -> bytes:
            return b"" if is_raw else wav.header(audio.rate, width, min(size, wav.UNKNOWN_SIZE))

        return live.LiveOutput(
            header(),
            lambda samples: wav.pcm(enhancer.push(samples), width),
            lambda: wav.pcm(enhancer.finish(), width),
            header,
        )

    live.run(start, kinds.WAV, models.files([model, noise]), inputs, to)
