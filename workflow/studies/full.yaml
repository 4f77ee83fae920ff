# The whole protocol. `harness plan workflow/studies/full.yaml` estimates its cost.
name: full
seeds: 10
data: {source: promoter}
baseline: {strength: 0, score: random, remask: 0, schedule: linear, steps: 600, sample_steps: 16}
grid:
  strength: [0, 0.5, 1, 2]
  score: [random, confidence, entropy, margin]
  remask: [0, 1, 2, 4]
  schedule: [linear, cosine, quadratic]
  sample_steps: [8, 16, 32]
arms:
  # Size
  narrow: {width: 16}
  wide: {width: 64}
  shallow: {depth: 1}
  deep: {depth: 4}
  transformer: {network: transformer}
  # Cold against warm. Each warm arm has 1,200 steps behind it, as `long` has.
  long: {steps: 1200}
  warm: {init: baseline}
  warm-planned: {init: baseline, strength: 1}
  warm-frozen: {init: baseline, freeze: [input, mix]}

cluster:            # Read only on Slurm.
  account:          # your account, if your cluster needs one
  partition:        # default: the cluster's own
  gpus: 0           # These networks are too small to gain from one.
