seeds:
  - name: liftmart_default_checks
    description: >
      Each check's default thresholds and severity. To change one, add a row to
      seeds/liftmart_checks.csv in your own project.
    config:
      column_types: {check_name: string, warn_above: double, fail_above: double, severity: string}
