"""The designs task as the harness sees it: its steps and its metrics."""

from harness.contract import Metric, Step, Task
from harness.tasks.designs import costs
from harness.tasks.designs.settings import DesignSettings, ImageSettings, code, is_learned

_METRICS = {
    "ssim": Metric(
        Step(code("metrics:ssim")),
        "max",
        "The SSIM of a posterior sample with the hidden image after the last measurement, averaged over the "
        "samples; the median over held-out images.",
        reducer="median",
        margin=0.01,
    ),
    "ssim_overall": Metric(
        Step(code("metrics:ssim_overall")),
        "max",
        "The same, averaged over all the measurements, which rewards recovering an image sooner.",
        reducer="median",
        margin=0.01,
    ),
    "ssim_of_mean": Metric(
        Step(code("metrics:ssim_of_mean")),
        "max",
        "The SSIM of the samples' mean after the last measurement; the median over held-out images.",
        reducer="median",
        margin=0.01,
    ),
    "ssim_train": Metric(
        Step(code("metrics:ssim_train"), when=lambda data: data.check_size > 0),
        "max",
        "The primary score on training images. One far above the held-out images' would show memorising.",
        margin=0.01,
    ),
    "rmse": Metric(
        Step(code("metrics:rmse")),
        "min",
        "The root mean squared error of the samples' mean, where white is 1. Unlike SSIM, it weighs the border fully.",
        margin=0.005,
    ),
    "spread": Metric(
        Step(code("metrics:spread")),
        "target",
        "The samples' SD over the error of their mean, after the last measurement. It is 1 for a true posterior, "
        "and 0 for a collapsed one.",
        margin=0.05,
        references={"a true posterior": Step(code("metrics:calibrated"))},
    ),
    "network_calls": Metric(
        Step(code("metrics:network_calls")),
        "min",
        "Particles times sampling steps behind all of one image's designs, including samples that are also scored.",
    ),
}

TASK = Task(
    name="designs",
    settings=DesignSettings,
    data=ImageSettings,
    metrics=_METRICS,
    primary=("ssim",),
    prepare=Step(code("preparing:prepare"), cost=costs.preparing),
    train=Step(code("training:train"), when=is_learned, cost=costs.training),
    evaluate=Step(code("experiment:evaluate"), cost=costs.measuring),
    confounds={"network_calls": "network calls"},
    libraries=("torch", "numpy", "scikit-image", "mlxtend"),
    extra="designs",
    evidence=code("evidence:evidence"),
    restore=code("experiment:experiment_of"),
)
