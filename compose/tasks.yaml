# `vtc` with every toolchain, or with one task's.
services:
  all:
    extends: {file: templates.yaml, service: all-tasks}

  molecule:
    extends: {file: templates.yaml, service: offline}
    image: ${COMPOSE_PROJECT_NAME}-molecule
    build:
      args:
        IMAGE: molecule

  bugs:
    extends: {file: templates.yaml, service: offline}
    image: ${COMPOSE_PROJECT_NAME}-bugs
    build:
      args:
        IMAGE: bugs

  evidence:
    extends: {file: templates.yaml, service: offline}
    image: ${COMPOSE_PROJECT_NAME}-evidence
    build:
      args:
        IMAGE: evidence

  diagnosis:
    extends: {file: templates.yaml, service: offline}
    image: ${COMPOSE_PROJECT_NAME}-diagnosis
    build:
      args:
        IMAGE: diagnosis

  # The Docker socket is root on the host, so only `docker compose run repair` starts this one.
  # It has a network, for a model's server and for PatchEval's list; its validations have none.
  repair:
    extends: {file: templates.yaml, service: online}
    profiles: [repair]
    image: ${COMPOSE_PROJECT_NAME}-repair
    build:
      args:
        IMAGE: repair
    volumes:
      - type: bind
        source: ${DOCKER_SOCKET:-/var/run/docker.sock}
        target: /var/run/docker.sock
        # Compose would otherwise put a folder where a missing socket belongs.
        bind: {create_host_path: false}
    secrets: [ca_bundle]
    # SELinux keeps a confined container from the socket, and neither it nor the host's CA bundle
    # may be relabelled.
    security_opt: [label=disable]
    environment:
      - BASE_IMAGE
      - BUILD_NETWORK
      - SSL_CERT_FILE=${SSL_CERT_FILE:+/run/secrets/ca_bundle}
      - VTC_REPAIR_DISK_GB
