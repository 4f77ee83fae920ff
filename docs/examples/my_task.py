import numpy as np

from harness.contract import Metric, Settings, Step, Task, evaluation, training


class Data(Settings):
    noise: float = training(0.3, "The SD of the noise on each point.", gt=0)


class Fit(Settings):
    degree: int = training(3, "The polynomial's degree.", role="parameters", ge=0)
    points: int = training(40, "Training points, drawn by the seed.", role="data", ge=2, le=1000)
    clip: float = evaluation(10.0, "Predictions are kept within ± this.", gt=0)


def prepare(run, out):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 1500)
    y = np.sin(4 * x) + rng.normal(0, run.settings.noise, len(x))
    np.save(out / "train.npy", [x[:1000], y[:1000]])
    np.save(out / "test.npy", [x[1000:], y[1000:]])
    return {"items": list(range(500))}


def train(run, out):
    x, y = np.load(run.data / "train.npy")
    chosen = np.random.default_rng(run.seed).permutation(len(x))[: run.settings.points]
    np.save(out / "weights.npy", np.polyfit(x[chosen], y[chosen], run.settings.degree))
    return {"parameters": run.settings.degree + 1}


def evaluate(run, out):
    x, _ = np.load(run.data / "test.npy")
    predicted = np.polyval(np.load(run.checkpoint / "weights.npy"), x)
    np.save(out / "predicted.npy", predicted.clip(-run.settings.clip, run.settings.clip))


def squared_error(run):
    _, y = np.load(run.data / "test.npy")
    return (np.load(run.samples / "predicted.npy") - y) ** 2


CURVE = Task(
    name="curve",
    data=Data,
    settings=Fit,
    prepare=Step(prepare),
    train=Step(train),
    evaluate=Step(evaluate),
    metrics={"mse": Metric(Step(squared_error), "min", "The squared error on held-out points.", margin=0.01)},
    primary=("mse",),
    confounds={"parameters": "parameters"},
    libraries=("numpy",),
)
