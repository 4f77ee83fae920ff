# designs.yaml with longer training, judged on MNIST's own test digits. Put their file in data/ first.
name: designs-full
task: designs
seeds: 3
data:
  test: ../../data/t10k-images-idx3-ubyte.gz
  test_size: 128
baseline:
  placement: fixed
  steps: 20000
  warp: 0.04
grid:
  placement: [fixed, random, variance, exhaustive]
arms:
  contrastive: {placement: contrastive, particles: 8, trajectories: 8}
  half_pixels: {placement: exhaustive, spacing: 0.5}
  gaussian: {prior: gaussian}
  gaussian_random: {prior: gaussian, placement: random}
  black: {prior: black}
