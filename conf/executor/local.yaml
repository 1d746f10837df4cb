kind: local
workers: null # Says how many jobs run at once. Without it, there is one for each core.
