# Does masking by occlusion find smaller label-flipping edits than masking by gradient? A small first run.
# `make study STUDY=workflow/studies/edits.yaml` fetches the sentences; so does get-reviews.sh, beside this file.
name: edits
task: edits
seeds: 3
data:
  path: ../../data/product-reviews.tsv
  train_size: 256
  test_size: 24
baseline:
  masker: gradient
  steps: 32
grid:
  masker: [gradient, occlusion, random]
arms:
  untuned: {steps: 0}
