name: released
seeds: 3
data: {source: promoter, train_size: 64, validation_size: 8, test_size: 8}
baseline: {width: 4, depth: 1, steps: 10, validations: 2, samples: 4, sample_steps: 4, orders: 2}
arms:
  corrector: {score: confidence, remask: 1}
