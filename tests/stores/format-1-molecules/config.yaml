name: s
task: molecules
seeds: 1
data:
  path: molecules.csv
  targets:
  - energy
  unit: eV
baseline:
  steps: 6
  batch_size: 8
  width: 16
  depth: 2
  validations: 2
  trees: 5
arms:
  fingerprint:
    network: fingerprint
    folds: 2
    trees: 2
