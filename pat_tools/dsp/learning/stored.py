"""A network as named arrays in a model."""

from pat_tools.checked import ModelParts, damaged
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.learning.network import Network

MOST_LAYERS = 8


def network_arrays(name: str, network: Network) -> dict[str, Floats]:
    arrays = {f"{name}.centre": network.centre, f"{name}.spread": network.spread}
    arrays |= {f"{name}.weights.{layer}": array for layer, array in enumerate(network.weights)}
    return arrays | {f"{name}.biases.{layer}": array for layer, array in enumerate(network.biases)}


def read_network(
    parts: ModelParts, name: str, inputs: int, outputs: int, *, residual: bool = False
) -> Network:
    weights: list[Floats] = []
    biases: list[Floats] = []
    width = inputs
    while (key := f"{name}.weights.{len(weights)}") in parts.arrays and len(weights) < MOST_LAYERS:
        shape = parts.arrays[key].shape or (0,)
        weights.append(parts.get(key, 3 if shape[0] == 3 and weights else 1, width, shape[-1]))
        biases.append(parts.get(f"{name}.biases.{len(biases)}", width := shape[-1]))
    if width != outputs:
        raise damaged(f"its {name} network lacks a layer")
    centre, spread = parts.get(f"{name}.centre", inputs), parts.positive(f"{name}.spread", inputs)
    return Network(centre, spread, weights, biases, residual=residual)
