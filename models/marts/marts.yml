models:
  - name: liftmart_published
    description: The runs that were ever published, and which of them the marts show. Every mart joins to it.
  - name: liftmart_ledger_events
    description: The ledger, with the publication that the marts show for each analysis and as_of marked.

exposures:
  - name: liftmart_report
    label: liftmart report
    type: dashboard
    description: The HTML file that `liftmart report` writes.
    owner: {name: liftmart}
    depends_on:
      - ref('liftmart_action_value')
      - ref('liftmart_arm_contrasts')
      - ref('liftmart_arm_means')
      - ref('liftmart_att_by_method')
      - ref('liftmart_att_history')
      - ref('liftmart_attribute_metrics')
      - ref('liftmart_attribute_thresholds')
      - ref('liftmart_cautions')
      - ref('liftmart_effect_distribution')
      - ref('liftmart_effect_profiles')
      - ref('liftmart_experiment_checks')
      - ref('liftmart_feature_balance')
      - ref('liftmart_overlap_summary')
      - ref('liftmart_placebo_effects')
      - ref('liftmart_propensity_histogram')
      - ref('liftmart_quality_checks')
      - ref('liftmart_runs')
      - ref('liftmart_segment_effects')
      - ref('liftmart_sensitivity_bounds')
      - ref('liftmart_targeting_value')
  - name: liftmart_bi_connection
    label: liftmart serve
    type: application
    description: The marts that BI tools read most, over Thrift.
    owner: {name: liftmart}
    depends_on:
      - ref('liftmart_action_value')
      - ref('liftmart_att')
      - ref('liftmart_att_history')
      - ref('liftmart_attribute_scores')
      - ref('liftmart_htt')
      - ref('liftmart_run_changes')
