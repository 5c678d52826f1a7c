# Tells actionlint of the runner's label: actionlint -config-file recipes/actionlint.yaml recipes/benchmark.yml
self-hosted-runner:
  labels: [gpu]
