# `vtc` with one task's toolchain, and no network.
services:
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
