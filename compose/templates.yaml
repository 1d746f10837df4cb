# What the services extend. For podman-compose, a template never extends another, and every relative
# path of a service stands here, in the long syntax.

# The label z lets containers use a host's files under SELinux, and does nothing elsewhere.
x-writable: &writable {type: bind, bind: {selinux: z, create_host_path: true}}
x-readable: &readable {<<: *writable, read_only: true}

services:
  offline: &offline
    image: ${COMPOSE_PROJECT_NAME}-base
    pull_policy: never
    build: &build
      context: ..
      network: ${BUILD_NETWORK:-default}
      secrets: [ca_bundle]
      args: &arguments # one without a value comes from the environment, if it is set there
        ALLOW_NEWER_PACKAGES:
        BASE_IMAGE:
        DEBIAN_SNAPSHOT:
    network_mode: none
    read_only: true
    tmpfs: ["/tmp:exec,mode=1777"]
    cap_drop: [ALL]
    cap_add: [SETUID, SETGID] # to become the owner of output/
    security_opt: [no-new-privileges]
    environment:
      - &scratch SQLITE_TMPDIR=/data # draws wait there while they are scored, since /tmp is memory
    volumes:
      - ${VTC_DATA_DIR:-data}:/data${VTC_DATA_DIR:+:z} # Compose warns of a label on a volume
      - {<<: *writable, source: "${VTC_OUTPUT:-../output}", target: /work/output}
      - {<<: *readable, source: "${VTC_INPUT:-../artifact/reference}", target: /work/input}
      # The entry point holds the image against these. The rest of the checkout stays unseen.
      - {<<: *readable, source: ../Dockerfile, target: /checkout/Dockerfile}
      - {<<: *readable, source: ../pyproject.toml, target: /checkout/pyproject.toml}
      - {<<: *readable, source: ../artifact, target: /checkout/artifact}
      - {<<: *readable, source: ../conf, target: /checkout/conf}
      - {<<: *readable, source: ../images, target: /checkout/images}
      - {<<: *readable, source: ../tests, target: /checkout/tests}
      - {<<: *readable, source: ../verify, target: /checkout/verify}
      - {<<: *readable, source: ../vtc, target: /checkout/vtc}

  all-tasks: &all-tasks
    <<: *offline
    image: ${COMPOSE_PROJECT_NAME}-all
    build:
      <<: *build
      args: {<<: *arguments, IMAGE: all}

  online:
    <<: *all-tasks
    # VTC_NETWORK=host reaches a model server on the host's loopback address.
    network_mode: ${VTC_NETWORK:-${BUILD_NETWORK:-bridge}}
    environment:
      - *scratch
      - ANTHROPIC_API_KEY
      - GOOGLE_API_KEY
      - HF_TOKEN
      - LOCAL_API_KEY
      - OPENAI_API_KEY
      - OPENROUTER_API_KEY
      - VLLM_API_KEY

  model-server:
    volumes:
      - ${VTC_WEIGHTS:-weights}:/root/.cache/huggingface${VTC_WEIGHTS:+:z}
      - {<<: *readable, source: ../conf/model, target: /vtc/model}
      - {<<: *readable, source: ../images/serve_vllm.py, target: /vtc/serve_vllm.py}
