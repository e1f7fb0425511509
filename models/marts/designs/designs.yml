models:
  - name: liftmart_trend_checks
    description: "For a difference in differences, whether takers and controls moved alike before the action."
    config: {alias: trend_checks, access: public, contract: {enforced: true}}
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
        description: The date that splits features from actions. Null for a table spec.
      - &published_at
        name: published_at
        data_type: timestamp
        description: When the run last became the one that the marts show.
      - &action
        name: action
        data_type: string
        description: What the takers did.
      - &outcome
        name: outcome
        data_type: string
        description: What the effect is on.
      - name: control_group
        data_type: string
        description: not_yet_treated or never_treated. It is not_in_the_window where controls who act later stay in.
      - name: n_earlier_periods
        data_type: int
        description: The periods before the action that could be tested.
      - name: p_value
        data_type: double
        description: How often chance would put those periods this far from zero. Null if there are none.
      - name: earlier_drift
        data_type: double
        description: How much the takers gained on the controls in each period before the action.
      - name: earlier_drift_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: earlier_drift_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: drift_to_undo
        data_type: double
        description: The drift in each period, with no action, that would explain the whole estimate.
      - name: drift_to_blur
        data_type: double
        description: The drift that would bring its interval to zero.
      - name: n_treated_from_start
        data_type: bigint
        description: Units left out because they had the action in the first period.
      - name: n_without_baseline
        data_type: bigint
        description: Treated units left out because they have no value in the period before they began.
      - name: n_switched_off
        data_type: bigint
        description: Units whose treatment went back to 0. They count until then.
      - name: share_of_rows_absent
        data_type: double
        description: The share of all units' periods that have no row.
      - name: features_left_out
        data_type: string
        description: The columns that were not adjusted for, each with the reason.

  - name: liftmart_first_stage
    description: "For an instrument, what the offer did to the action and to the outcome."
    config: {alias: first_stage, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: instrument
        data_type: string
        description: The column that says who got the offer.
      - name: take_up_if_offered
        data_type: double
        description: The share who act if they get the offer.
      - name: take_up_if_not
        data_type: double
        description: The share who act without it.
      - name: complier_share
        data_type: double
        description: The share who act only if they get the offer.
      - name: complier_share_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: complier_share_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: f_statistic
        data_type: double
        description: That share over its standard error, squared. Under 10 the instrument is weak.
      - name: offer_effect
        data_type: double
        description: What the offer adds to the outcome, on average over everyone who gets it.
      - name: offer_effect_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: offer_effect_ci_high
        data_type: double
        description: The upper end of its 95% interval.

  - name: liftmart_complier_profiles
    description: "For an instrument, how those who act only if offered differ from everyone."
    config: {alias: complier_profiles, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: feature
        data_type: string
        description: The feature.
      - name: complier_mean
        data_type: double
        description: Its mean among the compliers.
      - name: overall_mean
        data_type: double
        description: Its mean among everyone.
      - name: difference
        data_type: double
        description: The gap, in standard deviations.

  - name: liftmart_dose_response
    description: "What each dose would add if everyone got it, against the lowest dose that is listed."
    config: {alias: dose_response, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: dose
        data_type: double
        description: The amount. Only doses that nearly every kind of customer has had are listed.
      - name: estimate
        data_type: double
        description: The mean outcome at this dose, less that at the lowest.
      - name: std_error
        data_type: double
        description: Its standard error.
      - name: ci_low
        data_type: double
        description: The lower end of the 95% interval.
      - name: ci_high
        data_type: double
        description: The upper end of the 95% interval.
      - name: band_low
        data_type: double
        description: The lower end of a band that holds for all doses at once, 95 times in 100.
      - name: band_high
        data_type: double
        description: The upper end of that band.
      - name: slope
        data_type: double
        description: What one more unit adds at this dose.
      - name: net_value
        data_type: double
        description: The estimate times the margin rate, less the cost of the added units. Null without both in the cost seed.
      - name: is_best_dose
        data_type: boolean
        description: Whether this dose has the highest net_value. Null without one.
      - name: n_customers
        data_type: bigint
        description: The customers whose dose is nearest to this one.
      - name: status
        data_type: string
        description: ok, or caution if the headline has one.
      - name: status_reason
        data_type: string
        description: Why the status is not ok, in plain words.

  - name: liftmart_dose_checks
    description: "For a dose, the range that the data supports, and where more stops adding."
    config: {alias: dose_checks, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: mean_dose
        data_type: double
        description: The average dose.
      - name: share_explained
        data_type: double
        description: The share of the dose's variance that the features explain. Near 1, little is left to learn from.
      - name: lowest_dose
        data_type: double
        description: The first dose in dose_response. Null if there is no curve.
      - name: highest_dose
        data_type: double
        description: The last one.
      - name: share_within
        data_type: double
        description: The share of the customers whose dose is in that range.
      - name: levels_off_at
        data_type: double
        description: The first dose past which no other is clearly better, and the curve is clearly flatter. Null if there is none.
