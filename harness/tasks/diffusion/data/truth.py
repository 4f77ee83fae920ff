"""The promoter distribution: a uniform mixture, with one component for each placement of the boxes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp


@dataclass(frozen=True, eq=False)
class Truth:
    background: np.ndarray
    """[4] letter probabilities outside the boxes."""
    boxes: np.ndarray
    """[J, 4] letter probabilities at each of the J box letters."""
    places: np.ndarray
    """[C, J] where each component puts each box letter."""

    def evidence(self, tokens: np.ndarray) -> np.ndarray:
        """[N, C]: each component's log-probability of a sequence, less the background's."""
        odds = np.log(self.boxes / self.background)
        return np.asarray(sum(odds[j][tokens[:, places]] for j, places in enumerate(self.places.T)))

    def nll(self, tokens: np.ndarray) -> np.ndarray:
        mixture = logsumexp(self.evidence(tokens), axis=1, b=1 / len(self.places))
        return -np.log(self.background)[tokens].sum(1) - mixture

    def has_motifs(self, tokens: np.ndarray) -> np.ndarray:
        """Whether both boxes stand exactly, at an allowed spacing."""
        exact = np.ones((len(tokens), len(self.places)), bool)
        for places, letter in zip(self.places.T, self.boxes.argmax(1), strict=True):
            exact &= tokens[:, places] == letter
        return np.asarray(exact.any(axis=1))
