"""Weightings: how much each masked position counts in the training loss, [B, L]. No gradient passes."""

from torch import Tensor

from harness.tasks.diffusion.loss import Lesson


def score(lesson: Lesson) -> Tensor:
    """max(0, 1 + strength · (M·ρ − 1)), with ρ the softmax of the score over a row's M masked positions."""
    rho = lesson.softmax_over_masked(lesson.score / lesson.settings.weight_temperature)
    return (1 + lesson.settings.strength * (lesson.masked.sum(1, keepdim=True) * rho - 1)).clamp(min=0)


def papl(lesson: Lesson) -> Tensor:
    """1 + strength · w, with w the softmax of log p(true letter) over the masked positions."""
    w = lesson.softmax_over_masked(lesson.log_prob_of(lesson.truth) / lesson.settings.weight_temperature)
    return 1 + lesson.settings.strength * w
