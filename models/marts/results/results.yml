models:
  - name: liftmart_att_history
    description: "Every published run's headline effect: one row for each run, action and outcome."
    config: {alias: att_history, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    data_tests:
      - liftmart.unique_key:
          arguments: {columns: [run_id, action, outcome]}
    columns:
      - &run_id
        name: run_id
        data_type: string
        description: The run. It is a hash of the spec, the inputs, the thresholds and the code.
      - &analysis_name
        name: analysis_name
        data_type: string
        description: The spec's analysis_name.
      - &as_of
        name: as_of
        data_type: date
        description: The date that splits features from actions; in a pooled run, that of the first window. Null for a table spec.
      - &published_at
        name: published_at
        data_type: timestamp
        description: When the run last became the one that the marts show.
      - name: is_current
        data_type: boolean
        description: Whether this is the run that the marts without history show.
      - name: is_withdrawn
        data_type: boolean
        description: Whether the run was withdrawn after it was published.
      - &action
        name: action
        data_type: string
        description: What the takers did.
      - &outcome
        name: outcome
        data_type: string
        description: What the effect is on.
      - &estimand
        name: estimand
        data_type: string
        description: Whom the effect is for. ATT is those who acted, ATE everyone, and LATE those whom an offer moved. slope is one more unit of a dose.
      - &estimate
        name: estimate
        data_type: double
        description: The average effect, in the outcome's units. Null if not estimable.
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
      - &p_value
        name: p_value
        data_type: double
        description: Two-sided, against no effect.
      - &q_value
        name: q_value
        data_type: double
        description: The Benjamini-Hochberg false discovery rate, over the analysis's actions for this outcome and method.
      - &n_treated
        name: n_treated
        data_type: bigint
        description: Takers kept after trimming. In a pooled run, someone who took the action in two windows counts twice.
      - &n_control
        name: n_control
        data_type: bigint
        description: Controls kept after trimming. In a pooled run they count once for each window, and may be a sample.
      - &status
        name: status
        data_type: string
        description: ok, caution or not_estimable.
      - &status_reason
        name: status_reason
        data_type: string
        description: Why the status is not ok, in plain words.
      - &comparison
        name: comparison
        data_type: string
        description: active if only customers who bought in the action window were compared; otherwise all. The spec decides it.
      - &variance_floored
        name: variance_floored
        data_type: boolean
        description: Whether the takers' variance was taken to be at least the controls'.
      - &baseline
        name: baseline
        data_type: double
        description: What the takers would have averaged without the action.
      - &lift
        name: lift
        data_type: double
        description: The ATT as a share of the baseline. Null where the baseline can't be told from 0.
      - &lift_ci_low
        name: lift_ci_low
        data_type: double
        description: The lower end of its 95% interval, which allows for error in the baseline.
      - &lift_ci_high
        name: lift_ci_high
        data_type: double
        description: The upper end of that interval.
      - &status_code
        name: status_code
        data_type: string
        description: The code of the most serious reason in status_reason. The mart cautions lists them all.
      - &is_rate
        name: is_rate
        data_type: boolean
        description: Whether the outcome is 0 or 1. The baseline is then a rate, and an estimate of 0.02 is 2 percentage points.
      - &design
        name: design
        data_type: string
        description: observational, experiment, difference_in_differences, instrument or dose.
      - &can_be_totalled
        name: can_be_totalled
        data_type: boolean
        description: Whether the estimate times n_treated is the action's total effect. It is for an ATT, and for an experiment with fixed shares unless the target is a ratio. It is not with weights, or in a panel.
      - &calibrated_estimate
        name: calibrated_estimate
        data_type: double
        description: The estimate less the mean bias of the negative controls. Null with fewer than 5 of them.
      - &calibrated_ci_low
        name: calibrated_ci_low
        data_type: double
        description: The lower end of its 95% interval, which is widened by the spread of their biases.
      - &calibrated_ci_high
        name: calibrated_ci_high
        data_type: double
        description: The upper end of that interval.
      - &is_negative_control
        name: is_negative_control
        data_type: boolean
        description: Whether the spec lists the action as one that is known to do nothing.

  - name: liftmart_att
    description: "The headline effect: one row for each analysis, as_of, action and outcome."
    config: {alias: att, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    data_tests:
      - liftmart.unique_key:
          arguments: {columns: [analysis_name, as_of, action, outcome]}
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - *estimand
      - *estimate
      - *std_error
      - *ci_low
      - *ci_high
      - *p_value
      - *q_value
      - *n_treated
      - *n_control
      - *status
      - *status_reason
      - *comparison
      - *variance_floored
      - *baseline
      - *lift
      - *lift_ci_low
      - *lift_ci_high
      - *status_code
      - *is_rate
      - *design
      - *can_be_totalled
      - *calibrated_estimate
      - *calibrated_ci_low
      - *calibrated_ci_high
      - *is_negative_control

  - name: liftmart_att_by_method
    description: "The effect by every method: one row for each analysis, as_of, action, outcome and method."
    config: {alias: att_by_method, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    data_tests:
      - liftmart.unique_key:
          arguments: {columns: [run_id, action, outcome, method]}
      - liftmart.sound_interval:
          arguments: {column: estimate}
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: method
        data_type: string
        description: doubly_robust, ci_dml, naive, ci_po, doubly_robust_all_customers, difference_in_differences, instrument or residual_regression.
      - *estimand
      - *estimate
      - *std_error
      - *ci_low
      - *ci_high
      - *p_value
      - *q_value
      - *n_treated
      - *n_control
      - *status
      - *status_reason
      - *comparison
      - *variance_floored
      - *status_code
      - *is_rate
      - *design
      - name: is_headline
        data_type: boolean
        description: Whether this is the method that att shows.

  - name: liftmart_cautions
    description: "Why a headline is not ok: one row for each reason, the most serious first."
    config: {alias: cautions, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    data_tests:
      - liftmart.unique_key:
          arguments: {columns: [run_id, action, outcome, position]}
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - *status
      - name: position
        data_type: int
        description: 1 for the most serious.
      - name: code
        data_type: string
        description: A fixed name for the kind of reason.
      - name: message
        data_type: string
        description: What is wrong, in plain words.
      - name: remedy
        data_type: string
        description: What to do about it.
      - name: feature
        data_type: string
        description: The column or feature at fault, if there is one.
      - name: could_move_by
        data_type: double
        description: Roughly how far it could move the estimate, in the outcome's units. Null if that can't be measured.

  - name: liftmart_segment_effects
    description: The headline effect within each value of each segment that has 10 takers and 10 controls.
    config: {alias: segment_effects, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: segment
        data_type: string
        description: The column that splits the customers.
      - name: segment_value
        data_type: string
        description: Its value, or a quartile of a number.
      - *estimate
      - *std_error
      - *ci_low
      - *ci_high
      - *p_value
      - *n_treated
      - *n_control
      - *status
      - *status_reason

  - name: liftmart_cohort_effects
    description: "The headline effect in each action window that has 10 takers and 10 controls."
    config: {alias: cohort_effects, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: window_start
        data_type: date
        description: The first day of the window. Past 60 windows of one kind, those of a month are reported together.
      - name: window_end
        data_type: date
        description: Its last day.
      - *estimate
      - *std_error
      - *ci_low
      - *ci_high
      - *p_value
      - *n_treated
      - *n_control
      - *status
      - *status_reason
      - name: drift_p_value
        data_type: double
        description: Against the same effect in all of the action's windows. A small value means that it drifts.
      - name: cohort
        data_type: string
        description: In a panel, the period in which these units began. Null for an event spec.

  - name: liftmart_effect_curve
    description: "The effect on the takers in each week or month before and after the action."
    config: {alias: effect_curve, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: period
        data_type: int
        description: 0 is the first one from the action on, and -1 the last one before it.
      - name: period_unit
        data_type: string
        description: week or month. In a panel it may also be day, quarter, year or just period.
      - name: first_day
        data_type: int
        description: The period's first day, counted from the day of the action, which is 0. In a difference in differences, from the window's first day; null in a panel.
      - name: last_day
        data_type: int
        description: Its last day.
      - name: is_balance_check
        data_type: boolean
        description: Whether it is before the action. The features cover those days, so they check the balance and not the design. False in a difference in differences, where they test the design.
      - name: estimate
        data_type: double
        description: The average effect in the period, in the outcome's units.
      - *std_error
      - *ci_low
      - *ci_high
      - name: band_low
        data_type: double
        description: The lower end of a band that holds for all periods at once, 95 times in 100.
      - name: band_high
        data_type: double
        description: The upper end of that band.
      - name: running_total
        data_type: double
        description: The effects from period 0 through this one, added up.
      - name: running_total_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: running_total_ci_high
        data_type: double
        description: The upper end of that interval.
      - *n_treated
      - *status
      - *status_reason

  - name: liftmart_negative_controls
    description: "The estimate for each action that is known to do nothing."
    config: {alias: negative_controls, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: is_made_up
        data_type: boolean
        description: Whether liftmart made it up, on random lines.
      - *estimate
      - *std_error
      - *ci_low
      - *ci_high
      - name: covers_zero
        data_type: boolean
        description: Whether its interval holds the truth, which is 0.
      - *n_treated
      - *status

  - name: liftmart_negative_control_summary
    description: "How the negative controls fared: one row for each analysis, as_of and outcome."
    config: {alias: negative_control_summary, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *outcome
      - name: n_controls
        data_type: bigint
        description: The negative controls that could be estimated.
      - name: n_covering_zero
        data_type: bigint
        description: Those whose interval covers zero.
      - name: share_covering_zero
        data_type: double
        description: That as a share. It should be near 0.95.
      - name: bias_mean
        data_type: double
        description: Their mean bias, in the outcome's units.
      - name: bias_spread
        data_type: double
        description: The standard deviation of their biases, beyond chance.
      - name: p_value
        data_type: double
        description: Against no bias at all.

  - name: liftmart_runs
    description: One row for each run, whatever became of it.
    config: {alias: runs, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    data_tests:
      - liftmart.unique_key:
          arguments: {columns: [run_id]}
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - name: status
        data_type: string
        description: published, blocked, failed or withdrawn.
      - name: verdict
        data_type: string
        description: The status, or published with warnings.
      - name: status_reason
        data_type: string
        description: Why it was blocked, failed or withdrawn, or what the warnings are.
      - &is_current
        name: is_current
        data_type: boolean
        description: Whether this is the run that the marts show.
      - name: is_unresolved
        data_type: boolean
        description: Whether the run was blocked or failed, and the specs and data still call for it.
      - name: spec_file
        data_type: string
        description: The file in specs/.
      - name: spec
        data_type: string
        description: The resolved spec as JSON, with every default filled in.
      - name: input_fingerprint
        data_type: string
        description: A hash of the rows of the tables that the run read.
      - name: code_version
        data_type: string
        description: liftmart's version and a hash of its code.
      - name: format_version
        data_type: int
        description: The version of the stored format.
      - name: started_at
        data_type: timestamp
        description: When the build that last recorded the run planned it.
      - name: finished_at
        data_type: timestamp
        description: When the run's status was last recorded.
      - name: published_at
        data_type: timestamp
        description: When it was last published; null if it never was.
      - name: input_versions
        data_type: string
        description: The version of each Delta table and the snapshot id of each Iceberg table that it read, as JSON.

  - name: liftmart_quality_checks
    description: One row for each published or blocked run, check and subject.
    config: {alias: quality_checks, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - name: published_at
        data_type: timestamp
        description: When the run was last published; null if it was blocked.
      - *is_current
      - name: check_name
        data_type: string
        description: The check.
      - name: subject
        data_type: string
        description: The table, column or feature that it looked at.
      - name: observed
        data_type: double
        description: What it measured.
      - name: threshold
        data_type: double
        description: The value above which it has this status, or would warn.
      - name: status
        data_type: string
        description: pass, warn, fail or skipped.
      - name: is_blocking
        data_type: boolean
        description: Whether a fail stops the run from being published.
      - name: message
        data_type: string
        description: What was found, in plain words.
