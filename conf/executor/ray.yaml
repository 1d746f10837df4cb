kind: ray
# Gives the head of a Ray cluster, as HOST:PORT. Without it, $RAY_ADDRESS or the cluster on this
# machine is used.
address: null
workers: null # Says how many jobs run at once. Without it, there is one for each core.
