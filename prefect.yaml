# `huiying up` registers these deployments. Restart it after a change.
name: huiying

deployments:
  - name: default
    description: Build a bot from the workspace's corpus, and put it live if it is no worse.
    entrypoint: huiying.flows.pipelines.full_pipeline
    work_pool:
      name: huiying

  - name: daily
    description: Crawl, and add the new pairs to the live bot without training.
    entrypoint: huiying.flows.pipelines.refresh
    parameters:
      crawl: true
    schedules:
      - cron: "0 3 * * *"
        timezone: Asia/Shanghai
    work_pool:
      name: huiying

  - name: weekly
    description: Crawl, and train new networks from nothing.
    entrypoint: huiying.flows.pipelines.full_pipeline
    schedules:
      - cron: "0 5 * * 1"
        timezone: Asia/Shanghai
    work_pool:
      name: huiying

  - name: experiment
    description: Train the baselines too, and compare all systems. Nothing goes live.
    entrypoint: huiying.flows.pipelines.full_pipeline
    parameters:
      experiment: true
    work_pool:
      name: huiying
