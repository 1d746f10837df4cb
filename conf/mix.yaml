# The bootstrap's seed also splits the instances.
defaults:
  - bootstrap
  - reading
