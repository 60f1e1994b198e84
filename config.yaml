# Every setting. A config.yaml in the working folder, or --config, overrides any of them (docs/settings.md).
# {demo: a, laptop: b, paper: c} gives a value for each budget, and `default` one for those not named.
# In a method, [a, b, c] gives a value for each of 3, 1.5 and 0.75 bits a pixel.

budget: laptop  # demo, laptop or paper
device: auto  # auto, cpu or cuda
data_mirror: null  # a folder or URL that holds the data files under their official names
images: null  # a folder of your own pictures, in place of CIFAR-10
seeds: null  # a list, which replaces every list of seeds below that you have not set
label: null  # results go to results/<label>/; the budget's name if null
parts: [compression, claims, schedules]  # what a run with no target builds; tuning may join them
recompute: false  # true: each job that starts, as with --forceall or -R, computes its result again
confirm: false  # true: the target prune removes without asking

compression:
  data: {demo: photographs, default: cifar10}
  split:  # images
    train: {demo: 640, default: 8000}
    validation: {demo: 160, default: 7000}
    test: {demo: 320, default: 45000}
  seeds: {demo: [0], laptop: [0], paper: [0, 1, 2]}
  baselines: [block-means, pca, jpeg, webp]

# A row of the table each; null leaves one out. `trainer` names its file, and is the method's name by default.
# Iterations are for each machine. Every method also takes time_limit (seconds) and stop_at (an iteration).
# The values are winners of `tuning`. The `paper` values are those for long runs. If you set the iterations, or in
# `claims`, a published method takes the values that were tuned at the nearest length (docs/settings.md).
methods:
  adam:  # as published, with CD-1
    iterations: {demo: 1000, laptop: 48000, paper: 3500000}  # mini-batches
    batch: 100
    variance: {default: [0.15, 0.25, 1], paper: [0.13, 0.3, 1]}
    rate: {default: [0.022, 0.045, 0.0058], paper: [0.011, 0.048, 0.0078]}
    start_width: {default: [0.71, 0.71, 2.8], paper: [1, 1.4, 2]}

  # Widths are in grey levels, the thresholds' in grey levels squared. At 3 and 1.5 bits, the `paper` values of these
  # two come from a longer grid (docs/methods.md), and are the recordings'. At `laptop` they get about Adam's time.
  annealing:  # as published
    iterations: {demo: 1000, laptop: 10000, paper: 10000000}
    weigh_bits: [false, false, true]
    temperature: {default: [0.5, 0.25, 1], paper: [0.5, 0.5, 2]}
    weight_width: {default: [0.35, 0.5, 0.5], paper: [0.09, 0.09, 0.5]}
    bias_width: {default: 0.5, paper: [0.09, 0.09, 0.5]}
    threshold_width: {default: [144, 144, 18], paper: [36, 36, 72]}
    start_width: {default: [4, 2, 4], paper: [1, 1, 4]}
  genetic:  # as published; an iteration scores two machines
    iterations: {demo: 500, laptop: 5000, paper: 2500000}
    weigh_bits: [false, false, true]
    population: 2
    phi: {default: [0.25, 1, 0.06], paper: [0.1, 0.1, 0.06]}
    weight_width: {default: [0.71, 1, 1], paper: [0.5, 0.5, 0.3]}
    bias_width: [0.5, 0.5, 0.25]
    threshold_width: {default: [144, 290, 36], paper: [200, 200, 36]}
    start_width: {default: [1, 0.71, 1], paper: 1}

  annealing-fast:  # ours; temperatures are in units of a machine's MSE
    iterations: {demo: 30000, laptop: [4000000, 5000000, 5000000], paper: 100000000}
    weigh_bits: [false, false, true]
    hot: [0.095, 0.16, 0.5]
    cold: [0.001, 0.0067, 0.01]
    decay: [0.014, 0.005, 0.008]

  # Controls. At `paper`, those of adam get a seventh of its iterations, and keep the settings of the short runs.
  adam-reconstruction:
    iterations: {demo: 1000, laptop: 48000, paper: 480000}
    weigh_bits: [false, false, true]
    batch: 100
    softness: [0.025, 0.035, 0.8]
    rate: [0.011, 0.016, 0.008]
    start_width: [1, 4, 2]
  adam-cd3:
    trainer: adam
    gibbs_steps: 3
    iterations: {demo: 1000, laptop: 48000, paper: 480000}
    batch: 100
    variance: [0.11, 0.21, 1]
    rate: [0.022, 0.045, 0.016]
    start_width: [1.4, 0.71, 2.8]
  adam-pcd:
    trainer: adam
    persistent: true
    iterations: {demo: 1000, laptop: 48000, paper: 480000}
    batch: 100
    variance: [0.15, 0.36, 1]
    rate: [0.0014, 0.002, 0.0022]
    start_width: [0.5, 2, 0.5]
  annealing-cold:  # at `paper`, with annealing's widths
    trainer: annealing
    temperature: 0
    iterations: {demo: 1000, laptop: 10000, paper: 10000000}
    weigh_bits: [false, false, true]
    weight_width: {default: [0.35, 0.5, 1], paper: [0.09, 0.09, 0.5]}
    bias_width: {default: [0.25, 0.12, 0.5], paper: [0.09, 0.09, 0.5]}
    threshold_width: {default: [144, 200, 72], paper: [36, 36, 72]}
    start_width: {default: [2, 2, 4], paper: [1, 1, 4]}

# Runs of the paper budget that ship with annealab, shown in the table beside the local ones. null turns them off.
recordings:
  upper_iterations: {annealing: 100000, genetic: 50000}  # of the upper layers that are trained here on them

# The target `audit`, which replays each recording on the CPU.
audit:
  machines: [0, 27, 36, 63]  # by patch position
  share: 0.01  # of each run's length, cut to a milestone; 1 goes to the end

# Our method: a binary code and a linear decoder, with the code found by beam search (docs/search.md).
search:
  side: {demo: 8, default: [8, 16, 16]}  # pixels along a block that has one code: 4, 8 or 16
  iterations: {demo: 20, laptop: 200, paper: 1000}  # each encodes a batch, then moves the decoder
  batch: {demo: 2048, laptop: 4096, paper: 16384}  # blocks, cut at random places; every other one is mirrored
  momentum: 0.7
  slack: [2.5, 3, 5]  # steadies the search; in multiples of the last batch's MSE
  training_beam: {demo: 8, laptop: 16, paper: 64}  # partial codes kept while training
  beam: {demo: 32, laptop: 64, paper: 256}  # partial codes kept by the trained model
  scored_images: {demo: 50, laptop: 250, paper: 1000}  # of each split, for the curve and to choose the best state

# The long runs behind the verdicts.
claims:
  verdicts: {demo: [1, 2, 5], default: [1, 2, 3, 4, 5, 6, 7, 8]}  # only the methods that these need are run
  pairs: {demo: [13], default: null}  # pair p is patch positions 2p and 2p + 1; null is all 32
  seeds: {demo: [0], laptop: [0, 1], paper: [0, 1, 2, 3, 4]}
  # Laid over each method's values for that length. With iterations of null, a method is its recordings, for the seeds
  # that have one. Where none fits, it runs for as long as in the table.
  methods:
    adam:
      iterations: {demo: 2000, laptop: 240000, paper: 3500000}
    annealing:
      iterations: {demo: 4000, laptop: null, paper: 10000000}
    genetic:
      iterations: {demo: 2000, laptop: null, paper: 10000000}
    annealing-fast:
      iterations: {demo: 50000, laptop: [4000000, 5000000, 5000000], paper: 200000000}
    genetic-soft:  # another reading of the genetic algorithm, as an upper layer on annealing's; null leaves it out
      trainer: genetic-loose
      units: soft
      batch: 250
      iterations: {demo: 1000, laptop: 140000, paper: 10000000}
      weigh_bits: true
      population: 2
      phi: 0.1
      variance: [0.2, 0.2, 0.1]  # only its tuning trains a lower layer
      weight_width: [0.25, 0.25, 0.085]
      bias_width: 0.25
      threshold_width: [36, 36, 18]
      start_width: 1

# The target `tune`. Its trials are judged on validation images, and have a seed that no other run can have.
tuning:
  pairs: [13]
  trials: {demo: 3, laptop: 16, paper: 64}  # for each method and rate of the table
  claims_trials: {demo: 3, laptop: 30, paper: 64}  # the same for the long runs
  readings_trials: {demo: 2, laptop: 6, paper: 30}
  factor: 2  # by which the first round of trials changes a setting
  claims_share: {default: 1, paper: 0.125}  # the length of a trial for the long runs, as a share of theirs
  # Which settings are tuned, and the guesses that the search starts from. null leaves one alone at that rate.
  table:
    adam: {variance: [0.15, 0.3, null], rate: [0.011, 0.045, 0.0057], start_width: 1}
    adam-cd3: {variance: [0.15, 0.3, null], rate: [0.011, 0.045, 0.0057], start_width: 1}
    adam-pcd: {variance: [0.15, 0.3, null], rate: 0.002, start_width: 1}
    adam-reconstruction: {softness: 0.1, rate: 0.002, start_width: 1}
    annealing: {weight_width: 0.5, temperature: 1, threshold_width: 144, start_width: 4, bias_width: 0.5}
    annealing-cold: {weight_width: 0.5, threshold_width: 144, start_width: 4, bias_width: 0.5}
    genetic: {weight_width: 0.5, start_width: 1, population: 2, phi: 0.25, threshold_width: 144, bias_width: 0.5}
    annealing-fast: {hot: [0.095, 0.16, 0.25], cold: [0.001, 0.0028, 0.02], decay: [0.01, 0.005, 0.008]}
  claims:  # the searches' lower layers have had their grid
    adam: {variance: [0.15, 0.3, null], rate: [0.011, 0.045, 0.0057], start_width: 1}
    annealing:
      temperature: [null, null, 2]
      weight_width: [null, null, 0.5]
      threshold_width: [null, null, 72]
      start_width: [null, null, 4]
      bias_width: [null, null, 0.5]
    genetic:
      weight_width: [null, null, 0.5]
      start_width: [null, null, 1]
      population: [null, null, 2]
      phi: [null, null, 0.25]
      threshold_width: [null, null, 72]
      bias_width: [null, null, 0.5]
    genetic-soft:
      variance: [null, null, 0.2]
      weight_width: [null, null, 0.25]
      start_width: [null, null, 1]
      threshold_width: [null, null, 36]
  # Readings of the genetic algorithm's objective, at 1.5 bits, laid over its long run's settings. Each gets about the
  # same time. All but trainer, units, batch and iterations are guesses to tune.
  readings:
    hard: {iterations: {demo: 200, laptop: 100000, paper: 2500000}, start_width: 1, weight_width: 0.5}
    hard-batch:
      trainer: genetic-loose
      units: hard
      batch: 1000
      iterations: {demo: 200, laptop: 50000, paper: 1250000}
      weight_width: 0.25
      start_width: 1
    soft:
      trainer: genetic-loose
      units: soft
      iterations: {demo: 200, laptop: 12000, paper: 300000}
      variance: 0.2
      weight_width: 0.5
      start_width: 1
    soft-batch:
      trainer: genetic-loose
      units: soft
      batch: 250
      iterations: {demo: 200, laptop: 170000, paper: 4250000}
      variance: 0.2
      weight_width: 0.25
      start_width: 1
    sampled:
      trainer: genetic-loose
      units: sampled
      iterations: {demo: 200, laptop: 6000, paper: 150000}
      variance: 0.2
      weight_width: 1
      start_width: 1
    sampled-batch:
      trainer: genetic-loose
      units: sampled
      batch: 1000
      iterations: {demo: 200, laptop: 45000, paper: 1125000}
      variance: 0.2
      weight_width: 0.25
      start_width: 1

# The learning-rate study. docs/schedules.md gives the method.
schedules:
  # constant is required, and the tuned constant always runs too. A file NAME.py is a schedule of your own.
  schedules: [constant, linear, exponential, cosine, plateau]
  judged_optimiser: adam  # the verdicts rest on this one
  tuning_factors: [0.1, 0.3, 1, 3, 10, 30]  # the control tries these multiples of the first rate

  iris:  # null leaves it out
    data: iris  # or a file NAME.csv or NAME.xlsx, which is split in these proportions unless you set the split
    class_column: null  # of that file, by name; null takes the last column with text, or else the last one
    feature_columns: null  # a list of names; null takes all other columns but identifiers
    split: {train: 60, validation: 30, test: 60}  # flowers
    networks:  # widths of the hidden layers
      demo: [[31, 15, 8]]
      default: [[128, 64, 32], [73, 31, 13], [31, 15, 8], [15, 7, 5], [8, 4, 2]]
    optimisers:  # descent is full-batch
      demo: [sgd, adam]
      default: [descent, sgd, momentum, adagrad, rmsprop, adam]
    # One for all schedules: the best by their mean last AUC on the validation split.
    first_rates: {descent: 0.01, sgd: 0.01, momentum: 0.003, adagrad: 0.03, rmsprop: 0.0003, adam: 0.003}
    seeds:
      demo: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
      default: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
                20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39]
    side_seeds: 10  # the optimisers that are not judged run on this many of the seeds
    base_seeds: 9  # so many other seeds, at the constant rate, fix each network's target AUC
    tuning_seeds: 3  # and so many tune the control
    epochs: {demo: 500, default: 5000}
    batch: 30
    dropout: 0.1  # the share of the output layer's inputs that is dropped
    shapes:
      exponential_end: 0.01  # the multiple of the first rate that the decay ends at
      cosine_period: {demo: 100, default: 1000}  # epochs from one peak to the next
      plateau_patience: {demo: 25, default: 250}  # epochs without a lower training loss
      plateau_factor: 0.5  # applied on each plateau; above 1 it raises the rate
    job_per_seed: false  # true: a job for each network and, on a CPU, each seed; false: one for each optimiser

  images:  # the keys mean the same as above
    data: {demo: digits, default: mnist}  # digits is scikit-learn's small set, not MNIST
    split:
      train: {demo: 300, laptop: 500, paper: 55000}
      validation: {demo: 200, laptop: 1000, paper: 5000}
      test: {demo: 200, laptop: 1000, paper: 10000}
    networks:  # channels of the two convolutions
      demo: [[21, 6]]
      default: [[64, 128], [43, 76], [37, 36], [31, 14], [21, 6]]
    optimisers: [adam]
    first_rates: {adam: 0.003}
    seeds: {demo: [0, 1], laptop: [0, 1, 2, 3], paper: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
    side_seeds: 10
    base_seeds: {demo: 2, default: 4}
    tuning_seeds: {demo: 1, laptop: 1, paper: 3}
    epochs: {demo: 15, default: 1000}
    batch: 50
    dropout: 0.5
    shapes:
      exponential_end: 0.01
      cosine_period: {demo: 6, default: 200}
      plateau_patience: {demo: 2, default: 50}
      plateau_factor: 0.5
    job_per_seed: {demo: false, default: true}
