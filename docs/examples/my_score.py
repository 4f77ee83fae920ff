from harness.tasks import diffusion


@diffusion.score
def purity(state):
    """The chance that two draws at a position agree."""
    return state.probs.square().sum(-1)
