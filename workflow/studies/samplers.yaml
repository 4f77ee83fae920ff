# The published samplers on one checkpoint a seed, each with about 8 network calls for a sequence.
# entropy_bound has no step count: its gamma was set to give 8 calls, looking at no other metric.
name: samplers
seeds: 5
data: {source: promoter}
baseline: {sampler: planner, score: random, sample_steps: 8, samples: 2048}
arms:
  mdlm: {sampler: remdm, remask_cap: 0}       # ancestral: each mask is revealed by its own coin
  confidence: {score: confidence}
  entropy: {score: entropy}
  margin: {score: margin}
  left-to-right: {score: left_to_right}
  llada: {score: sampled}
  corrector: {score: confidence, remask: 1}
  p2: {sampler: p2}
  remdm: {sampler: remdm}
  remdm-0.1: {sampler: remdm, remask_cap: 0.1}
  entropy-bound: {sampler: entropy_bound, score: entropy, gamma: 4.1}
