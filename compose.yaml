include:
  - path:
      - compose/evaluate.yaml
      - compose/produce.yaml
      - compose/tasks.yaml
      - compose/cluster.yaml
      - compose/vllm.yaml
      - compose/resources.yaml
