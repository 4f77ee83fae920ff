"""The expected information gain (EIG) of a design, in nats, where its outcome is y = mθ + σε.

`seen` is mθᵢ, [..., N, pixels], for N particles of the present posterior.
"""

import math

import torch
from torch import Tensor


def moment_gain(seen: Tensor, noise: float) -> Tensor:
    """½ log det(I + Cov(mθ) / σ²): the EIG if the posterior is Gaussian, and otherwise an upper bound on it."""
    count, pixels = seen.shape[-2:]
    centred = seen - seen.mean(-2, keepdim=True)
    gram = centred @ centred.mT if count < pixels else centred.mT @ centred
    return torch.linalg.slogdet(gram / (noise**2 * (count - 1)) + torch.eye(gram.shape[-1]).to(gram)).logabsdet / 2


def nested_gain(seen: Tensor, errors: Tensor, noise: float) -> Tensor:
    """meanᵢ [Lᵢᵢ − log meanⱼ exp Lᵢⱼ]. It assumes nothing, but is a lower bound that never passes log N."""
    own = log_likelihoods(seen, seen, errors, noise).log_softmax(-1).diagonal(dim1=-2, dim2=-1)
    return own.mean(-1) + math.log(seen.shape[-2])


def contrast(seen: Tensor, rivals: Tensor, errors: Tensor, noise: float, pooled: bool) -> Tensor:
    """−meanᵢ Σⱼ wᵢⱼ Lᵢⱼ, whose gradient through m is the EIG's. `rivals` are mθ′ⱼ.

    The weights turn the rivals into draws from each outcome's own posterior. `pooled` ones fit rivals from the pooled
    posterior, ∝ p(θ) Πᵢ p(yᵢ | θ)^(1/N); plain ones fit rivals from the present posterior.
    """
    likelihoods = log_likelihoods(seen, rivals, errors, noise)
    with torch.no_grad():
        weights = (likelihoods - likelihoods.mean(-2, keepdim=True) if pooled else likelihoods).softmax(-1)
    return -(weights * likelihoods).sum(-1).mean(-1)


def log_likelihoods(seen: Tensor, rivals: Tensor, errors: Tensor, noise: float) -> Tensor:
    """Lᵢⱼ = −‖m(θᵢ − θ′ⱼ) + σεᵢ‖² / (2σ²), [..., N, rivals]."""
    # Centred, so that expanding the square loses no precision.
    centre = seen.mean(-2, keepdim=True).detach()
    outcomes, rivals = (seen - centre) / noise + errors, (rivals - centre) / noise
    return outcomes @ rivals.mT - (outcomes.square().sum(-1)[..., None] + rivals.square().sum(-1)[..., None, :]) / 2
