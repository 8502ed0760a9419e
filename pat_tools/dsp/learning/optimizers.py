"""Each optimizer follows one array of parameters, and turns its gradients into steps of a like size."""

import numpy as np

from pat_tools.dsp.arrays import Floats


class Adam:
    """Kingma & Ba 2015, without the correction of its bias, which a warm-up replaces."""

    def __init__(self, values: Floats) -> None:
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: Floats) -> Floats:
        self._mean += 0.1 * (gradient - self._mean)
        # The constant keeps idle units' averages from decaying into slow denormal numbers.
        self._square += 0.01 * (gradient * gradient + 1e-20 - self._square)
        step: Floats = self._mean / (np.sqrt(self._square) + 1e-6)
        return step


class Muon:
    """Jordan et al. 2024: Nesterov's momentum as a matrix, with its singular values all brought near 1.

    For a hidden layer's weights. The tracker's networks learn as much in half of Adam's time.
    """

    ROUNDS, POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)  # of the Newton-Schulz iteration
    RMS = 0.2  # of a step, as Adam's tends to be

    def __init__(self, values: Floats) -> None:
        self._mean = np.zeros_like(values)

    def step(self, gradient: Floats) -> Floats:
        self._mean += 0.05 * (gradient + 1e-15 - self._mean)  # The constant is as in `Adam`.
        matrix = (self._mean + 0.05 * (gradient - self._mean)).reshape(-1, gradient.shape[-1])
        matrix /= np.linalg.norm(matrix) + 1e-12
        linear, cubic, quintic = self.POLYNOMIAL
        for _ in range(self.ROUNDS):
            gram = matrix.T @ matrix
            matrix = linear * matrix + matrix @ (cubic * gram + quintic * (gram @ gram))
        step: Floats = matrix.reshape(gradient.shape) * (self.RMS * max(matrix.shape) ** 0.5)
        return step
