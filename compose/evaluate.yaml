services:
  reproduce:
    extends: {file: templates.yaml, service: offline}
    entrypoint: [python, -I, /app/images/entrypoint.py, vtc, reproduce]
    command: [table10]

  verify:
    extends: {file: templates.yaml, service: all-tasks}
    # Repair needs the Docker socket, which only the `repair` service gets.
    entrypoint: [python, -I, /app/images/entrypoint.py, python, /app/verify, "skip=[repair]"]

  test:
    extends: {file: templates.yaml, service: all-tasks}
    entrypoint: [python, -I, /app/images/entrypoint.py, pytest, -p, "no:cacheprovider"]
    working_dir: /app
    environment:
      HYPOTHESIS_STORAGE_DIRECTORY: /tmp/hypothesis
