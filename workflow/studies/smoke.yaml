# Every part of the pipeline in half a minute. Its networks are too brief to conclude anything from.
name: smoke
seeds: 3
data: {source: promoter, validation_size: 256, test_size: 256}
baseline: {steps: 100, samples: 128, sample_steps: 8, orders: 4}
grid:
  strength: [0, 1]
  score: [random, confidence]
  remask: [0, 1]
