# The source's table, on QM8's first excitation energy. docs/molecules.md says how to make data/qm8.sdf.
name: molecules-qm8
task: molecules
seeds: 3
data:
  path: ../../data/qm8.sdf
  targets: E1-CC2
  unit: hartree
baseline:
  network: geometry
  steps: 2000
arms:
  smiles: {network: smiles}
  fingerprint: {network: fingerprint}
  no_distances: {distances: false}
  no_bonds: {bonds: false}
  pretraining: {labels: force_field}
  pretrained: {init: pretraining}
  longer: {steps: 4000}   # the budget of `pretrained`, spent on the target
  five_folds: {folds: 5}
