kind: local
workers: null # one process for each core
