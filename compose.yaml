# One file to an entry, since podman-compose cannot read a list under `path`.
include:
  - compose/evaluate.yaml
  - compose/produce.yaml
  - compose/tasks.yaml
  - compose/cluster.yaml
  - compose/vllm.yaml

volumes:
  data: # $VTC_DATA: editions, downloads and caches
  ray: # a node's logs and spilled objects
  weights: # vLLM's downloads

secrets:
  ca_bundle:
    file: ${SSL_CERT_FILE:-./compose/empty.pem} # Windows has no /dev/null
