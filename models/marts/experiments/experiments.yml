models:
  - name: liftmart_arm_means
    description: The mean or rate that each arm of an experiment would give if everyone got it.
    config: {alias: arm_means, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - &run_id
        name: run_id
        data_type: string
        description: The run.
      - &analysis_name
        name: analysis_name
        data_type: string
        description: The spec's analysis_name.
      - &as_of
        name: as_of
        data_type: date
        description: Null, since an experiment is a table spec.
      - &published_at
        name: published_at
        data_type: timestamp
        description: When the run last became the one that the marts show.
      - &action
        name: action
        data_type: string
        description: The arm's name in att. Null for the control.
      - &outcome
        name: outcome
        data_type: string
        description: What was measured.
      - name: treatment_column
        data_type: string
        description: The column that holds the arms.
      - name: arm
        data_type: string
        description: The arm's value in that column.
      - name: is_control
        data_type: boolean
        description: Whether the other arms are compared with this one in att.
      - name: n_customers
        data_type: bigint
        description: The customers in the arm who have the outcome.
      - name: observed_share
        data_type: double
        description: Their share of all arms.
      - name: planned_share
        data_type: double
        description: The share in assignment_shares, if the spec has it.
      - name: unadjusted_mean
        data_type: double
        description: The plain mean among the arm's own customers.
      - name: estimate
        data_type: double
        description: The mean, corrected for chance differences in the features.
      - &std_error
        name: std_error
        data_type: double
        description: Its standard error, robust to unequal variances and to any clusters.
      - &ci_low
        name: ci_low
        data_type: double
        description: The lower end of the 95% interval.
      - &ci_high
        name: ci_high
        data_type: double
        description: The upper end of the 95% interval.
      - &is_rate
        name: is_rate
        data_type: boolean
        description: Whether the outcome is 0 or 1, so that 0.02 is 2 percentage points.

  - name: liftmart_arm_contrasts
    description: Each pair of an experiment's arms other than the control, which att covers.
    config: {alias: arm_contrasts, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: compared_with
        data_type: string
        description: The other arm.
      - name: estimate
        data_type: double
        description: The action's mean less the other arm's.
      - *std_error
      - *ci_low
      - *ci_high
      - *is_rate
      - name: p_value
        data_type: double
        description: Two-sided, against no difference.
      - name: q_value
        data_type: double
        description: The false discovery rate, over the pairs for this outcome.
      - name: n_treated
        data_type: bigint
        description: The customers in the action's arm.
      - name: n_control
        data_type: bigint
        description: The customers in the other arm.
      - name: status
        data_type: string
        description: ok, or caution if either arm has one in att.
      - name: status_reason
        data_type: string
        description: Why the status is not ok, in plain words.
      - name: status_code
        data_type: string
        description: The code of the most serious reason.

  - name: liftmart_experiment_checks
    description: How sound and how sensitive an experiment is, for each arm and outcome.
    config: {alias: experiment_checks, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: sample_ratio_p_value
        data_type: double
        description: How often chance would put the arms' sizes this far from the plan. Null if the spec gives no plan.
      - name: variance_reduction
        data_type: double
        description: The share of the estimate's variance that the features removed.
      - name: min_detectable_effect
        data_type: double
        description: The smallest true effect that a test like this one finds four times in five.
      - name: min_detectable_lift
        data_type: double
        description: That effect as a share of the control's mean.
      - name: features_left_out
        data_type: string
        description: The columns that were not adjusted for, because they differ between arms, look like part of an outcome, or are codes.
