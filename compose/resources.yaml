volumes:
  data: # $VTC_DATA: editions, downloads and caches

secrets:
  ca_bundle:
    file: ${SSL_CERT_FILE:-/dev/null}
