kind: ray
address: null # A Ray head, as HOST:PORT. Without it, $RAY_ADDRESS or the cluster on this machine.
workers: null # The most jobs at a time. Without it, one for each core.
