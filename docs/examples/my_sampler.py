from harness.tasks import diffusion


@diffusion.sampler
def threshold(move):
    """Keep to the schedule, and also reveal every position that is 90% sure."""
    due = move.highest(move.score, move.masked, move.masked.sum(1) - move.target)
    sure = move.probs.amax(-1) > 0.9
    return move.masked & ~due & ~sure
