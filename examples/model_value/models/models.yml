models:
  - name: model_experiment
    config: {materialized: table}
    columns:
      - name: got_another_model
        description: Whether the log shows a version other than the assigned one, which dilutes the effect.
        data_tests:
          - accepted_values:
              arguments: {values: [false], quote: false}
              config: {severity: warn}
