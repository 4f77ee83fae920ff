# Does 3D attention beat a transformer on SMILES, and what does pretraining add? On QM9's HOMO–LUMO gap.
name: molecules
task: molecules
seeds: 3
data:
  size: 12000
baseline:
  network: geometry
  steps: 1000
arms:
  smiles: {network: smiles}
  fingerprint: {network: fingerprint}
  no_distances: {distances: false}
  no_bonds: {bonds: false}
  pretraining: {labels: force_field}
  pretrained: {init: pretraining}
