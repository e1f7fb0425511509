name: liftmart
version: 0.7.0
config-version: 2
require-dbt-version: [">=1.12.0", "<1.13.0"]
profile: liftmart

model-paths: [models, python_models]
test-paths: [tests/dbt]
clean-targets: [target, dbt_packages]

flags:
  send_anonymous_usage_stats: false

# Under any other adapter the package is off, so a project's other targets work as they did.
models:
  liftmart:
    +enabled: &on_sparkpy "{{ target.type == 'sparkpy' }}"
    +tags: [liftmart]
    +materialized: liftmart_per_run
    staging:
      # These views are for people. A run reads their SQL, compiled by the command that builds it.
      +materialized: view
      +meta: {if_too_long: leave_out}
    features:
      +meta: {kinds: [event]}
    marts:
      +materialized: view
      +meta: {concludes: true}
      +post-hook: "{{ liftmart.conclude() }}"

seeds:
  liftmart:
    +enabled: *on_sparkpy
    +tags: [liftmart]

data_tests:
  liftmart:
    +tags: [liftmart]

sources:
  liftmart:
    +enabled: *on_sparkpy

exposures:
  liftmart:
    +enabled: *on_sparkpy
