# yaml-language-server: $schema=study.schema.json
# `harness plan` shows what this would compute. `harness run` computes it and writes reports/my-study/.
name: my-study
seeds: 5                  # 0..4, or a list. Verdicts need 3 or more.

data: {source: promoter}  # Synthetic DNA with a known truth. For your own: {path: my.fasta}

baseline:                 # The reference arm. Every other arm starts from it.
  steps: 600              # training steps
  score: random           # the order of the reveals
  sample_steps: 16

grid:                     # Crossed. Any setting can be an axis.
  score: [random, confidence]
  remask: [0, 1]

arms:                     # Named one-offs: a new arm is one line.
  few-steps: {sample_steps: 4}
  # wide: {width: 64}

# primary: [val_nll, kmer_js]   # the headline metrics
# margins: {val_nll: 0.1}       # gaps too small to matter
# plugins: [my_score.py]        # your own scores, samplers, networks or metrics
