# yaml-language-server: $schema=study.schema.json
# `harness plan` shows what this would compute. `harness run` computes it and writes reports/my-edits/.
name: my-edits
task: edits
seeds: 3                  # 0..2, or a list. Verdicts need 3 or more.

data:
  path: texts.csv         # Your table with a text column, or a .txt file with one text a line.
  train_size: 256         # texts that the editor learns from
  test_size: 24           # held-out texts to edit; a verdict on a small gap needs 100 or more
  # predictor: ./my-model # the classifier to explain, by Hugging Face name or folder. Default: English sentiment.
  # label: topic          # with predictor_steps, fine-tunes the predictor on this column
  # predictor_steps: 200

baseline:                 # The reference arm. Every other arm starts from it.
  masker: gradient
  steps: 32               # of fine-tuning the editor

grid:                     # Crossed. Any setting can be an axis.
  masker: [gradient, occlusion, random]

arms:                     # Named one-offs: a new arm is one line.
  untuned: {steps: 0}
  # shallow: {levels: 2, samples: 5}
