from harness.tasks import diffusion


@diffusion.schedule
def smoothstep(t):
    """Slow at both ends."""
    return t * t * (3 - 2 * t)
