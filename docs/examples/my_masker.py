from harness.tasks.edits import masker


@masker
def deletion(predictor, text, label):
    """How far the class's probability falls when a word is left out."""
    shorter = [text.without(word) for word in range(len(text.words))]
    probabilities = predictor.probabilities([text, *shorter])[:, label]
    return probabilities[0] - probabilities[1:]
