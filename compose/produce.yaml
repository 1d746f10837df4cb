services:
  prepare:
    extends: {file: templates.yaml, service: online}
    entrypoint: [python, -I, /app/images/entrypoint.py, vtc, prepare]

  generate:
    extends: {file: templates.yaml, service: online}
    entrypoint: [python, -I, /app/images/entrypoint.py, vtc, generate]
