# edits.yaml at the task's default sizes: 128 held-out sentences, and 200 steps on 1,024 others.
name: edits-full
task: edits
seeds: 3
data: {path: ../../data/product-reviews.tsv}
baseline: {masker: gradient}
grid:
  masker: [gradient, occlusion, random]
arms:
  untuned: {steps: 0}
