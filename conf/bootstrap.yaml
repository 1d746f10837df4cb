bootstrap:
  resamples: 10000
  seed: 0
