# The flows on a Prefect work pool, for teams that run workers already. Copy it beside goldgate.yaml, then:
#   prefect work-pool create goldgate --type process
#   prefect deploy --all
# Each worker needs goldgate installed, and the project at GOLDGATE_PROJECT. Watching files needs `goldgate serve`.
name: goldgate
pull: []

definitions:
  pool: &pool
    name: goldgate
    job_variables:
      env: {GOLDGATE_PROJECT: /project}

deployments:
  - name: pool
    entrypoint: goldgate.flows.regression.regression
    work_pool: *pool
    schedules:
      - {cron: "0 2 * * *", timezone: UTC, parameters: {nightly: true}}
  - {name: pool, entrypoint: goldgate.flows.version_dataset.version_dataset, work_pool: *pool}
  - {name: pool, entrypoint: goldgate.flows.sign_off.sign_off, work_pool: *pool}
  - {name: pool, entrypoint: goldgate.flows.canary.canary, work_pool: *pool}
  - {name: pool, entrypoint: goldgate.flows.monitor.monitor, work_pool: *pool}
  - {name: pool, entrypoint: goldgate.flows.failures_to_cases.failures_to_cases, work_pool: *pool}
  - {name: pool, entrypoint: goldgate.flows.answer_drafts.answer_drafts, work_pool: *pool}
  - {name: pool, entrypoint: goldgate.flows.re_evaluate.re_evaluate, work_pool: *pool}
