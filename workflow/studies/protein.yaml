# Real proteins, with no download: the WW domains of Pfam PF00397 (CC0) that the logomaker package ships.
# The alignment's 31 match columns are kept, with the gap as a 21st letter.
name: protein
seeds: 5
data: {source: ww}
baseline: {score: random, remask: 0, sample_steps: 16}
grid:
  strength: [0, 1]
  score: [random, confidence, entropy]
  remask: [0, 1]
