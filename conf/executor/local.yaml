workers: null # one process for each core
