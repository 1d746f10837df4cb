kind: ray
address: null # of the head, as HOST:PORT; null: $RAY_ADDRESS, else the cluster on this machine
workers: null # the most jobs at a time; null: as many as the cluster has cores
