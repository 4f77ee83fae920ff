# The planner lecture's comparison, on 512 training sequences: uniform order against planner order.
# There, the planner's arm also remasks, both arms share planner-weighted training, and each is judged on
# 64 samples from one seed. Here the order, the corrector and the training are three axes.
name: lecture
seeds: 5
data: {source: promoter, train_size: 512}
baseline:               # the lecture's "uniform order"
  strength: 1
  score: random
  remask: 0
  steps: 1000
  sample_steps: 32
grid:
  strength: [0, 1]
  score: [random, confidence]
  remask: [0, 1]
arms:
  planner-order: {score: confidence, remask: 1}   # the lecture's other arm
primary: [val_nll, kmer_js, motif_fraction]
