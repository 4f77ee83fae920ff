# The planner study: does the order of the reveals matter, in training or in sampling?
name: planner
task: diffusion
seeds: 5                  # 0..4, or a list
data: {source: promoter}  # or {path: my.fasta}; relative to this file
baseline:                 # the reference arm; every other arm starts from it
  strength: 0
  score: random
  remask: 0
  schedule: linear
  steps: 600              # training steps
  sample_steps: 16
  samples: 512
grid:                     # crossed; any setting can be an axis
  strength: [0, 0.5, 1]
  score: [random, confidence, entropy]
  remask: [0, 1, 4]
  schedule: [linear, cosine]
arms:                     # named one-offs: a new arm is one line
  narrow: {width: 16}
  wide: {width: 64}
