"""The network of `formants.py` as a model file of its own, which only pat-measure loads."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from pat_tools.checked import ModelParts
from pat_tools.dsp.learning import stored
from pat_tools.dsp.learning.network import Network
from pat_tools.pat import storage
from pat_tools.pat.measures.formants import FEATURES, OUTPUTS


@dataclass(frozen=True)
class MeasuresModel:
    KIND: ClassVar = "measures"
    network: Network
    summary: dict[str, Any]

    def parts(self) -> ModelParts:
        arrays = stored.network_arrays("formants", self.network)
        return ModelParts({}, self.summary, arrays, {"formants": list(self.network.inputs)})


def from_parts(parts: ModelParts) -> MeasuresModel:
    network = storage.read_network(parts, "formants", FEATURES, OUTPUTS.width)
    return MeasuresModel(replace(network, residual=True), parts.summary)
