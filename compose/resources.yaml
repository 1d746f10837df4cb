volumes:
  data: # $VTC_DATA: editions, downloads and caches
  ray: # a node's logs and spilled objects
  weights: # vLLM's downloads

secrets:
  ca_bundle:
    file: ${SSL_CERT_FILE:-/dev/null}
