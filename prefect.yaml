# `huiying up` registers these deployments each time it starts.
name: huiying

deployments:
  - name: default
    description: Build a bot from the workspace's corpus, and put it live.
    entrypoint: huiying.flows.pipelines.full_pipeline
    work_pool:
      name: local

  - name: experiment
    description: Train the baselines too, and compare all systems. Nothing goes live.
    entrypoint: huiying.flows.pipelines.full_pipeline
    parameters:
      experiment: true
    work_pool:
      name: local
