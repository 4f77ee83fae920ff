from harness.tasks import diffusion


@diffusion.metric("target", unit="per sequence")
def cpg(samples, data):
    """How often C is followed by G."""
    return sum(sequence.count("CG") for sequence in samples) / len(samples)
