# The smallest run that has every kind of stage.
budget: demo
device: cpu
parts: [compression]
compression:
  split: {train: 64, validation: 16, test: 16}
  baselines: []
search: null
methods:
  annealing: {iterations: 20}
  annealing-fast: {iterations: 500}
  adam: null
  genetic: null
  adam-reconstruction: null
  adam-cd3: null
  adam-pcd: null
  annealing-cold: null
