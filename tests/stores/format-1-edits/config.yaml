name: s
task: edits
seeds: 1
data:
  path: texts.tsv
  predictor: models/predictor
  label: label
  test_size: 6
  train_size: 12
baseline:
  editor: models/editor
  fluency_model: models/editor
  steps: 5
  lr: 0.02
  rank: 1
  samples: 4
arms:
  untuned:
    masker: occlusion
    steps: 0
