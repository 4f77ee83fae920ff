from harness.tasks import diffusion


@diffusion.weighting
def focal(lesson):
    """Count a position less, the better it is predicted already."""
    right = lesson.log_prob_of(lesson.truth).exp()
    return (1 - right) ** lesson.settings.strength
