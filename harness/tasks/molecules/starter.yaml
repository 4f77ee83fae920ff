# yaml-language-server: $schema=study.schema.json
# `harness plan` shows what this would compute. `harness run` computes it and writes reports/my-molecules/.
name: my-molecules
task: molecules
seeds: 3                  # 0..2, or a list. Verdicts need 3 or more.

data:                     # Without a path: the HOMO–LUMO gap of some of QM9.
  size: 3000              # of QM9's molecules; remove this line if you give a path
  # path: my.sdf          # Your molecules, as SDF or as a table of SMILES and labels.
  # targets: [energy]     # The fields or columns to predict.
  # unit: hartree         # If they are energies. They are then reported in eV.
  split: random           # or scaffold

baseline:                 # The reference arm. Every other arm starts from it.
  network: geometry       # attention over distances and bonds
  steps: 400              # of training

arms:                     # Named one-offs: a new arm is one line.
  smiles: {network: smiles}
  fingerprint: {network: fingerprint}
  # pretraining: {labels: force_field}
  # pretrained: {init: pretraining}
  # five_folds: {folds: 5}
