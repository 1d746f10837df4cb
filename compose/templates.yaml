# What the services extend.
services:
  offline:
    image: ${COMPOSE_PROJECT_NAME}-base
    pull_policy: never
    build:
      context: ..
      network: ${BUILD_NETWORK:-default}
      secrets: [ca_bundle]
      args:
        BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
    network_mode: none
    read_only: true
    tmpfs: ["/tmp:exec,mode=1777"]
    cap_drop: [ALL]
    cap_add: [SETUID, SETGID] # to become the owner of output/
    security_opt: ["no-new-privileges:true"]
    environment:
      - SQLITE_TMPDIR=/data # draws wait there while they are scored, since /tmp is memory
    volumes:
      - ${VTC_DATA_DIR:-data}:/data
      - ${VTC_OUTPUT:-../output}:/work/output
      - ${VTC_INPUT:-../artifact/reference}:/work/input:ro
      # The entry point holds the image against these. The rest of the checkout stays unseen.
      - ../Dockerfile:/checkout/Dockerfile:ro
      - ../pyproject.toml:/checkout/pyproject.toml:ro
      - ../artifact:/checkout/artifact:ro
      - ../conf:/checkout/conf:ro
      - ../images:/checkout/images:ro
      - ../tests:/checkout/tests:ro
      - ../verify:/checkout/verify:ro
      - ../vtc:/checkout/vtc:ro

  all-tasks:
    extends: offline
    image: ${COMPOSE_PROJECT_NAME}-all
    build:
      args:
        IMAGE: all

  online:
    extends: all-tasks
    # VTC_NETWORK=host reaches a model server on the host's loopback address.
    network_mode: ${VTC_NETWORK:-${BUILD_NETWORK:-bridge}}
    environment:
      - ANTHROPIC_API_KEY
      - GOOGLE_API_KEY
      - HF_TOKEN
      - LOCAL_API_KEY
      - OPENAI_API_KEY
      - OPENROUTER_API_KEY
      - VLLM_API_KEY
