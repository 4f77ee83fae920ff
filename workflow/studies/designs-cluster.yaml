# The source's sizes, for GPUs: its network, all of MNIST, and its design loop. Put MNIST's two files in data/ first.
#   harness run workflow/studies/designs-cluster.yaml --profile slurm
# The source does not state its training budget; this one is 430 epochs.
name: designs-cluster
task: designs
seeds: 5
data:
  path: ../../data/train-images-idx3-ubyte.gz
  test: ../../data/t10k-images-idx3-ubyte.gz
  test_size: 200
  check_size: 50
baseline:
  placement: fixed
  width: 256
  depth: 8
  overlap: 0
  steps: 100000
  batch_size: 256
  lr: 0.001
  particles: 150
  trajectories: 30
grid:
  placement: [fixed, random, variance, exhaustive, contrastive]
arms:
  gaussian: {prior: gaussian}
  black: {prior: black}
cluster: {gpus: 1}
