models:
  - name: liftmart_action_details
    description: For event specs, how each action's comparison was set up.
    config: {alias: action_details, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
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
        description: The date that splits features from actions. Null for a table spec.
      - &published_at
        name: published_at
        data_type: timestamp
        description: When the run last became the one that the marts show.
      - &action
        name: action
        data_type: string
        description: What the takers did.
      - name: occurrence
        data_type: string
        description: first or any.
      - name: comparison
        data_type: string
        description: active or all.
      - name: n_takers
        data_type: bigint
        description: Eligible customers who acted in the window, before trimming.
      - name: n_earlier_takers_left_out
        data_type: bigint
        description: Customers who had acted before as_of, where occurrence is first.
      - name: n_new_takers_left_out
        data_type: bigint
        description: Takers who were first seen in the action window, and so have no past to compare, unless they are studied as newcomers.
      - name: share_buying_that_day
        data_type: double
        description: The share of takers who bought on a day that they acted.
      - name: share_of_controls_taking_later
        data_type: double
        description: The share of controls who acted in the outcome window, which dilutes the effect.
      - name: history_days
        data_type: int
        description: Days of transactions before as_of. First means first within them.
      - name: of_newcomers
        data_type: boolean
        description: Whether the takers first appeared with the action, and are compared with others who were new in the same window.
      - name: counts_from_action
        data_type: boolean
        description: Whether the outcome starts on the day of the action.
      - name: n_windows
        data_type: int
        description: The action windows in which it has takers.
      - name: n_takers_outside_windows
        data_type: bigint
        description: Takings from as_of on that are in no window, mostly because they are too recent.
      - name: data_complete_through
        data_type: date
        description: The last day with complete data.

  - name: liftmart_placebo_effects
    description: The same takers and controls, estimated over an earlier period in which the action had not happened.
    config: {alias: placebo_effects, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - &outcome
        name: outcome
        data_type: string
        description: What the effect is on.
      - &method
        name: method
        data_type: string
        description: doubly_robust, ci_dml, naive, ci_po or doubly_robust_all_customers.
      - &estimate
        name: estimate
        data_type: double
        description: The average effect, in the outcome's units. Null if not estimable.
      - name: std_error
        data_type: double
        description: Its standard error, robust to unequal variances and to any clusters.
      - name: ci_low
        data_type: double
        description: The lower end of the 95% interval.
      - name: ci_high
        data_type: double
        description: The upper end of the 95% interval.
      - name: p_value
        data_type: double
        description: Two-sided, against no effect.
      - name: n_treated
        data_type: bigint
        description: Takers kept after trimming.
      - name: n_control
        data_type: bigint
        description: Controls kept after trimming.
      - name: status
        data_type: string
        description: ok, caution or not_estimable.
      - name: status_reason
        data_type: string
        description: Why the status is not ok, in plain words.

  - name: liftmart_method_comparison
    description: "Each method beside the headline: agreement, interval width and placebo error."
    config: {alias: method_comparison, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - *method
      - *estimate
      - name: gap_from_headline
        data_type: double
        description: This estimate less the headline.
      - name: gap_in_std_errors
        data_type: double
        description: That gap, in the headline's standard errors.
      - name: intervals_overlap
        data_type: boolean
        description: Whether this interval meets the headline's.
      - name: interval_width
        data_type: double
        description: The width of this method's 95% interval.
      - name: placebo_error
        data_type: double
        description: The size of this method's placebo estimate; null without a placebo.
      - name: placebo_covers_zero
        data_type: boolean
        description: Whether the placebo's interval includes zero.
      - name: agrees
        data_type: boolean
        description: Whether the gap is within allowed_gap.
      - name: allowed_gap
        data_type: double
        description: Two standard errors of the less precise of the two estimates, or 5% of the headline if that is more.

  - name: liftmart_sensitivity_bounds
    description: How far an unmeasured confounder of each strength could move the headline effect.
    config: {alias: sensitivity_bounds, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: robustness_value
        data_type: double
        description: The strength at which the effect could be zero.
      - name: robustness_value_ci
        data_type: double
        description: The strength at which its one-sided 95% interval could reach zero.
      - name: confounder_strength
        data_type: double
        description: The share of the unexplained outcome, and of the weights, that the confounder explains.
      - name: bound_low
        data_type: double
        description: The least that the effect could then be.
      - name: bound_high
        data_type: double
        description: The most that it could be.
      - name: ci_low
        data_type: double
        description: A one-sided 95% limit on the lower bound.
      - name: ci_high
        data_type: double
        description: A one-sided 95% limit on the upper bound.

  - name: liftmart_overlap_summary
    description: How well the controls cover the takers, how many were trimmed, and the effective sample size.
    config: {alias: overlap_summary, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - &outcome_2
        name: outcome
        data_type: string
        description: The outcome, where the row is for one alone; null where it holds for all of them.
      - name: n_takers
        data_type: bigint
        description: Takers before trimming.
      - name: n_controls
        data_type: bigint
        description: Controls before trimming.
      - name: takers_trimmed
        data_type: bigint
        description: Takers left out for an extreme propensity.
      - name: controls_trimmed
        data_type: bigint
        description: Controls left out for the same reason.
      - name: effective_takers
        data_type: double
        description: The takers' effective sample size under the weights.
      - name: effective_controls
        data_type: double
        description: The controls' effective sample size.
      - name: largest_control_share
        data_type: double
        description: The share of the control weight that the heaviest control holds.
      - name: odds_per_taker
        data_type: double
        description: The controls' total odds over the number of takers; near 1 when all is well.
      - name: takers_beyond_controls
        data_type: bigint
        description: Kept takers with a higher propensity than any control's.
      - name: taker_clusters
        data_type: bigint
        description: Independent units among the kept takers.
      - name: control_clusters
        data_type: bigint
        description: Independent units among the kept controls.

  - name: liftmart_propensity_histogram
    description: Takers and controls by out-of-fold propensity, before trimming.
    config: {alias: propensity_histogram, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome_2
      - name: bin_low
        data_type: double
        description: Where the bin starts. Bins are narrower near 0 and 1.
      - name: bin_high
        data_type: double
        description: Where it ends, inclusive.
      - name: n_takers
        data_type: bigint
        description: Takers in the bin.
      - name: n_controls
        data_type: bigint
        description: Controls in the bin.

  - name: liftmart_feature_balance
    description: The features that differ most between the arms before and after weighting, and those that could cause most bias; 50 of each.
    config: {alias: feature_balance, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome_2
      - &feature
        name: feature
        data_type: string
        description: The feature. Text has one for each value; (log) and (missing) mark companions.
      - name: taker_mean
        data_type: double
        description: Its mean among all takers.
      - name: control_mean
        data_type: double
        description: Its mean among all controls.
      - name: weighted_taker_mean
        data_type: double
        description: Its weighted mean among the kept takers.
      - name: weighted_control_mean
        data_type: double
        description: Its weighted mean among the kept controls.
      - name: trimmed_taker_mean
        data_type: double
        description: Its mean among the takers who were trimmed; null if none were.
      - name: difference_before
        data_type: double
        description: Takers less controls, in pooled standard deviations.
      - name: difference_after
        data_type: double
        description: The same after trimming and weighting.
      - name: possible_bias
        data_type: double
        description: How far closing that gap would lower the estimate, in the units of the analysis's first outcome.

  - name: liftmart_model_fit
    description: How well each model predicts, in and out of sample, on up to 10,000 customers of each arm.
    config: {alias: model_fit, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome_2
      - &model
        name: model
        data_type: string
        description: propensity, control_outcome or, for an ATE, taker_outcome.
      - name: algorithm
        data_type: string
        description: The learner that the spec names, or auto.
      - name: sample
        data_type: string
        description: in_sample or out_of_sample.
      - name: n_rows
        data_type: bigint
        description: The customers measured.
      - name: r_squared
        data_type: double
        description: For an outcome model, the share of variance explained.
      - name: rmse
        data_type: double
        description: For an outcome model, the root mean squared error.
      - name: auc
        data_type: double
        description: For the propensity model, the area under the ROC curve.
      - name: log_loss
        data_type: double
        description: For the propensity model, the mean log loss.
      - name: converged
        data_type: boolean
        description: Whether the linear fit met its tolerance.
      - name: share_refined
        data_type: double
        description: The share of folds in which more than the linear model was used.

  - name: liftmart_penalty_search
    description: The held-out loss at each penalty or grid point that was tried.
    config: {alias: penalty_search, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome_2
      - *model
      - name: learner
        data_type: string
        description: linear, or the learner whose grid this is.
      - name: penalty
        data_type: double
        description: The L2 penalty per training row, for a linear model.
      - name: hyperparams
        data_type: string
        description: The grid point as JSON, for another learner.
      - name: held_out_loss
        data_type: double
        description: Log loss, or mean squared error.
      - name: is_chosen
        data_type: boolean
        description: Whether this one was used.

  - name: liftmart_model_coefficients
    description: The 30 largest coefficients of each linear model, averaged over the folds.
    config: {alias: model_coefficients, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome_2
      - *model
      - *feature
      - name: coefficient
        data_type: double
        description: The change in the outcome, or in the log odds, per standard deviation.

  - name: liftmart_feature_importance
    description: Permutation importance, out of sample, of the 20 features that each model leans on most.
    config: {alias: feature_importance, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome_2
      - *model
      - *feature
      - name: loss_increase
        data_type: double
        description: The relative rise in held-out loss when the feature is shuffled.

  - name: liftmart_training_loss
    description: The loss at each pass of a linear fit and at each round of boosting.
    config: {alias: training_loss, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome_2
      - *model
      - name: learner
        data_type: string
        description: linear or trees.
      - name: iteration
        data_type: int
        description: The pass or the round, from 1.
      - name: training_loss
        data_type: double
        description: Log loss or mean squared error, on the training rows.
      - name: held_out_loss
        data_type: double
        description: The same on held-out rows; null where a named learner holds none out.
