# CMA-ES and Nevergrad beside the paper's methods, with 100,000 evaluations for each machine:
#   pip install cma nevergrad
#   snakemake --configfile examples/optimisers/config.yaml
label: optimisers
parts: [claims]

methods:
  cma-es:
    trainer: cma_es.py
    iterations: 100000
    weigh_bits: [false, false, true]
    sigma: [0.3, 0.3, 0.6]
    population: [100, 140, 71]
  nevergrad:  # it has long stalled by then, and keeps every candidate in memory
    trainer: ngopt.py
    iterations: 20000
    weigh_bits: [false, false, true]
    sigma: [0.35, 1, 1]

claims:
  verdicts: [1]
  pairs: [1, 10, 20, 27]  # eight positions, none of them tuned on
  methods:
    adam:  # the table's length, with the settings of the long runs
      iterations: 48000
      variance: [0.13, 0.3, 1]
      rate: [0.011, 0.048, 0.0078]
      start_width: [1, 1.4, 2]
    annealing-fast: {iterations: 4000000}
    annealing:
      iterations: 100000
      temperature: [0.71, 1, 2]
      weight_width: [0.25, 0.5, 0.25]
      bias_width: [0.25, 0.25, 0.5]
      threshold_width: [100, 100, 72]
    genetic:
      iterations: 50000
      weight_width: [0.5, 1, 0.6]
      phi: [0.025, 0.013, 0.12]

# The values above are the winners of `snakemake tune` with this file: eight trials for each search and rate.
tuning:
  claims_trials: 8
  table: {adam: null, adam-cd3: null, adam-pcd: null, adam-reconstruction: null, annealing: null, annealing-cold: null,
          annealing-fast: null, genetic: null}
  readings: null
  claims:
    cma-es: {population: 100, sigma: 0.3}
    nevergrad: {sigma: 1}
    annealing: {temperature: [0.5, 0.5, 2], weight_width: [0.25, 0.25, 0.5],
                threshold_width: null, start_width: null, bias_width: null}
    genetic: {weight_width: [0.5, 0.5, 0.3], phi: [0.1, 0.1, 0.06],
              population: null, threshold_width: null, start_width: null, bias_width: null}
    adam: null
    genetic-soft: null
