"""Ways to choose the next design, other than the contrastive one."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from harness.errors import HarnessError
from harness.tasks.designs.belief import Belief
from harness.tasks.designs.information import moment_gain, nested_gain
from harness.tasks.designs.places import places_of
from harness.tasks.designs.tensors import normal


def exhaustive(belief: Belief) -> Tensor:
    """The place with the largest EIG, all scored from one set of particles."""
    settings, places = belief.settings, places_of(belief.probe, belief.settings.spacing)
    unseen = belief.history.new_part(belief.particles())
    if settings.estimator == "moments":
        gains = places.scores(unseen, lambda seen: moment_gain(seen, settings.noise))
    else:
        errors = normal(belief.draws, len(unseen), places.pixels.shape[1])
        gains = places.scores(unseen, lambda seen: nested_gain(seen, errors, settings.noise))
    return places.designs[gains.argmax()]


def variance(belief: Belief) -> Tensor:
    """The place with the most posterior variance under the new part of its mask."""
    places, unseen = (
        places_of(belief.probe, belief.settings.spacing),
        belief.history.new_part(belief.particles().var(0)),
    )
    return places.designs[places.scores(unseen[None], lambda seen: seen.sum((1, 2))).argmax()]


def fixed(belief: Belief) -> Sequence[float]:
    """The probe's own layout, whatever the image."""
    if (known := len(belief.probe.fixed)) < (wanted := belief.settings.measurements):
        raise HarnessError(f"the probe {belief.settings.probe!r} has {known} fixed designs, for {wanted} measurements")
    return belief.probe.fixed[belief.taken]


def random(belief: Belief) -> np.ndarray:
    return belief.probe.random(belief.draws)
