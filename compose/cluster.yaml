# A task's image with Ray added. docs/cluster.md starts a cluster from it.
services:
  node:
    extends: {file: templates.yaml, service: offline}
    profiles: [cluster]
    image: ${COMPOSE_PROJECT_NAME}-${VTC_TASK:-all}-ray
    build:
      args:
        IMAGE: ${VTC_TASK:-all}
        WITH_RAY: "yes"
    entrypoint: [python, -I, /app/images/entrypoint.py, sh, /app/images/ray-node]
    network_mode: host
    shm_size: 8gb # Ray's object store
    volumes: ["ray:/tmp/ray"] # logs and spilled objects, since /tmp is memory
    environment: [RAY_ADDRESS, RAY_AUTH_MODE, RAY_AUTH_TOKEN]
