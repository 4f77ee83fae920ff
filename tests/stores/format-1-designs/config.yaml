name: s
task: designs
seeds: 1
data:
  path: images.npy
  test_size: 2
  check_size: 1
baseline:
  width: 16
  depth: 1
  steps: 4
  batch_size: 8
  size: 3
  measurements: 2
  samples: 2
  sample_steps: 3
  particles: 4
  trajectories: 1
  overlap: 0
arms:
  gaussian:
    prior: gaussian
    placement: fixed
