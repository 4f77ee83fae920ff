# yaml-language-server: $schema=study.schema.json
# `harness plan` shows what this would compute. `harness run` computes it and writes reports/my-designs/.
name: my-designs
task: designs
seeds: 3                  # 0..2, or a list. Verdicts need 3 or more.

data:                     # Without a path: 5,000 MNIST digits.
  # path: images.npz      # Your grey images, as IDX, .npz or .npy.
  # test: others.npz      # The images to hold out. Default: some of those.
  test_size: 32           # held-out images to measure; a verdict on a small gap needs 100 or more
  check_size: 16          # training images that are measured too

baseline:                 # The reference arm. Every other arm starts from it.
  placement: fixed        # the same squares for every image
  steps: 500              # of training

grid:                     # Crossed. Any setting can be an axis.
  placement: [fixed, random, variance, exhaustive]

arms:                     # Named one-offs: a new arm is one line.
  gaussian: {prior: gaussian}
  # contrastive: {placement: contrastive}
