name: liftmart
version: 0.1.0
config-version: 2
require-dbt-version: [">=1.11.0", "<1.12.0"]
profile: liftmart

model-paths: [models, python_models]
test-paths: [tests/dbt]
clean-targets: [target, dbt_packages]

flags:
  send_anonymous_usage_stats: false
  # The lineage depends on the specs, which dbt's saved parse knows nothing about.
  partial_parse: false

models:
  liftmart:
    +tags: [liftmart]
    +materialized: liftmart_per_run
    staging:
      +materialized: view
    features:
      +meta: {events_only: true}
    marts:
      +materialized: view

seeds:
  liftmart:
    +tags: [liftmart]

data_tests:
  liftmart:
    +tags: [liftmart]
