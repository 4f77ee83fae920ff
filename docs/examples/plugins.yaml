name: plugins
seeds: 3
plugins: [my_score.py, my_schedule.py, my_sampler.py, my_weighting.py, my_network.py, my_metric.py]
arms:
  purity: {score: purity}
  smoothstep: {schedule: smoothstep}
  threshold: {sampler: threshold}
  focal: {weighting: focal, strength: 1}
  dilated: {network: dilated, depth: 3}
