"""The paper's tracker (section 2.2): the best path through every tube and pitch."""

from collections.abc import Iterator

from pat_tools.dsp.arrays import Mask
from pat_tools.dsp.paths.lattice import Lattice
from pat_tools.pat.pitch.decoding import DecodedPiece, PitchDecoding, PitchTracker
from pat_tools.pat.pitch.ranges import Limits, grid_range
from pat_tools.pat.tube import lattice
from pat_tools.pat.tube.model import TubeModel
from pat_tools.pat.tube.observation import Observation, observe
from pat_tools.pat.tube.recording import Recording


class LatticeTracker(PitchTracker):
    """The paper's tracker. Its voicing decision is whether the Viterbi path is in a voiced tube.

    Frames whose power is under the `silence` setting cannot be voiced; see `lattice.full_lattice`.
    """

    def _lattice(
        self, model: TubeModel, observation: Observation, allowed: range, voiced: Mask | None
    ) -> Lattice:
        return lattice.full_lattice(model, observation, allowed, voiced)

    def _pieces(self, recording: Recording, limits: Limits, posteriors: bool) -> Iterator[DecodedPiece]:
        settings, allowed = self.settings, grid_range(self.settings, limits)
        for observation in observe(settings, recording, lattice.piece_size(settings), lattice.CONTEXT):
            piece, model = observation.piece, TubeModel(settings, observation.adapted(self.tube))
            given = (
                None
                if recording.voiced is None
                else recording.voiced[piece.first : piece.first + piece.count]
            )
            states = self._lattice(model, observation, allowed, given)
            tubes, slots, _ = states.best_path()
            voiced = tubes < settings.tubes[0]
            is_wanted = posteriors and given is None
            probability = states.voicing_probability() if is_wanted else voiced
            yield DecodedPiece(
                piece, PitchDecoding(settings.hertz(slots + allowed.start), probability, voiced, tubes)
            )
