models:
  - name: liftmart_htt_history
    description: Every published run's effect for each taker kept after trimming, until it is pruned.
    config: {alias: htt_history, access: public, contract: {enforced: true}}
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
      - &customer_id
        name: customer_id
        data_type: string
        description: The customer, or a generated id where a table spec names none.
      - &effect
        name: effect
        data_type: double
        description: The average effect for customers like this one, not this individual's own.
      - &std_error
        name: std_error
        data_type: double
        description: The standard error of that average.
      - &ci_low
        name: ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - &ci_high
        name: ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - &n_takings
        name: n_takings
        data_type: int
        description: The windows in which they took the action. With more than one, the effect is their mean, for one taking.

  - name: liftmart_htt
    description: "The effect for each taker: one row for each analysis, as_of, action, outcome and taker kept after trimming."
    config: {alias: htt, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    data_tests:
      - liftmart.unique_key:
          arguments: {columns: [run_id, action, outcome, customer_id]}
      - liftmart.sound_interval:
          arguments: {column: effect}
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - *customer_id
      - *effect
      - *std_error
      - *ci_low
      - *ci_high
      - *n_takings

  - name: liftmart_customer_scores
    description: With score_all_customers, the effect for eligible customers who are not in htt.
    config: {alias: customer_scores, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - *customer_id
      - &took_action
        name: took_action
        data_type: boolean
        description: Whether the customer took the action; null if their treatment or outcome is missing.
      - name: in_overlap
        data_type: boolean
        description: False if the customer was trimmed, so that the effect is extrapolated.
      - &propensity
        name: propensity
        data_type: double
        description: The chance of taking the action, predicted out of fold.
      - *effect
      - *std_error
      - *ci_low
      - *ci_high

  - name: liftmart_trimmed_customers
    description: The customers left out of the headline effect because their propensity is extreme.
    config: {alias: trimmed_customers, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - name: outcome
        data_type: string
        description: The outcome, where the row is for one alone; null where it holds for all of them.
      - *customer_id
      - *took_action
      - *propensity

  - name: liftmart_effect_distribution
    description: How the takers' effects are spread, and the share whose interval crosses zero.
    config: {alias: effect_distribution, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: method
        data_type: string
        description: auto or pca_kmeans.
      - name: effects_vary
        data_type: boolean
        description: False if every taker was given the average effect.
      - name: explanation
        data_type: string
        description: Why the effects do or do not vary, in plain words.
      - name: n_customers
        data_type: bigint
        description: The takers in htt.
      - name: mean_effect
        data_type: double
        description: Their mean effect.
      - &effect_std
        name: effect_std
        data_type: double
        description: The standard deviation of their effects.
      - name: share_positive
        data_type: double
        description: The share whose interval lies above zero.
      - name: share_negative
        data_type: double
        description: The share whose interval lies below zero.
      - name: share_crossing_zero
        data_type: double
        description: The share whose interval includes zero.
      - name: p01
        data_type: double
        description: Percentile 1 of the effects, from a sample of up to 10,000.
      - name: p05
        data_type: double
        description: Percentile 5 of the effects, from a sample of up to 10,000.
      - name: p10
        data_type: double
        description: Percentile 10 of the effects, from a sample of up to 10,000.
      - name: p25
        data_type: double
        description: Percentile 25 of the effects, from a sample of up to 10,000.
      - name: p50
        data_type: double
        description: Percentile 50 of the effects, from a sample of up to 10,000.
      - name: p75
        data_type: double
        description: Percentile 75 of the effects, from a sample of up to 10,000.
      - name: p90
        data_type: double
        description: Percentile 90 of the effects, from a sample of up to 10,000.
      - name: p95
        data_type: double
        description: Percentile 95 of the effects, from a sample of up to 10,000.
      - name: p99
        data_type: double
        description: Percentile 99 of the effects, from a sample of up to 10,000.

  - name: liftmart_effect_ranking
    description: Out-of-sample evidence that the ranking of customers by effect is real.
    config: {alias: effect_ranking, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: effects_vary
        data_type: boolean
        description: Whether the evidence was strong enough for htt to use the ranking.
      - name: slope
        data_type: double
        description: "The best linear predictor: measured effect per unit of predicted effect. 1 is calibrated, 0 is no signal."
      - name: slope_ci_low
        data_type: double
        description: The lower end of its interval.
      - name: slope_ci_high
        data_type: double
        description: The upper end of its interval.
      - name: slope_z
        data_type: double
        description: The slope over its standard error, the median over the repeats.
      - name: p_value
        data_type: double
        description: One-sided, against no signal, widened as the intervals are.
      - name: autoc
        data_type: double
        description: "The area under the targeting curve: how far the top-ranked beat the average, over all cut-offs."
      - name: autoc_ci_low
        data_type: double
        description: The lower end of its interval.
      - name: autoc_ci_high
        data_type: double
        description: The upper end of its interval.

  - name: liftmart_effect_calibration
    description: Predicted against measured effect, for each fifth of the takers by out-of-sample score.
    config: {alias: effect_calibration, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: effect_group
        data_type: int
        description: 1 for the lowest predicted effects, 5 for the highest.
      - name: share_of_takers
        data_type: double
        description: The group's share of the takers.
      - name: predicted_effect
        data_type: double
        description: The group's mean score, before calibration.
      - name: measured_effect
        data_type: double
        description: The doubly robust effect within the group.
      - name: measured_effect_ci_low
        data_type: double
        description: The lower end of its interval.
      - name: measured_effect_ci_high
        data_type: double
        description: The upper end of its interval.

  - name: liftmart_effect_profiles
    description: The 20 features in which the top and bottom tenth of takers by effect differ most.
    config: {alias: effect_profiles, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - &feature
        name: feature
        data_type: string
        description: The feature. Text has one for each value; (log) and (missing) mark companions.
      - name: top_mean
        data_type: double
        description: Its mean in the tenth with the largest effects.
      - name: bottom_mean
        data_type: double
        description: Its mean in the tenth with the smallest.
      - name: taker_mean
        data_type: double
        description: Its mean among all takers.
      - name: difference
        data_type: double
        description: Top less bottom, in the takers' standard deviations.

  - name: liftmart_pca_variance
    description: For pca_kmeans, the variance that each principal component explains.
    config: {alias: pca_variance, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - name: component
        data_type: int
        description: The component, from 1.
      - name: share
        data_type: double
        description: Its share of the standardised features' variance.
      - name: cumulative_share
        data_type: double
        description: The share of this component and those before it.

  - name: liftmart_cluster_profiles
    description: For pca_kmeans, the 10 features that most set each cluster apart.
    config: {alias: cluster_profiles, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - name: cluster_number
        data_type: int
        description: The cluster, from 1.
      - name: n_customers
        data_type: bigint
        description: The customers nearest to its centre.
      - *feature
      - name: cluster_mean
        data_type: double
        description: Its mean in the cluster.
      - name: overall_mean
        data_type: double
        description: Its mean over all customers.
      - name: difference
        data_type: double
        description: The gap, in standard deviations.

  - name: liftmart_cluster_stability
    description: For pca_kmeans, how the takers' effects change with 10, 20 and 30 clusters.
    config: {alias: cluster_stability, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: n_clusters
        data_type: int
        description: The number of clusters.
      - name: is_published
        data_type: boolean
        description: Whether htt uses this number.
      - name: mean_effect
        data_type: double
        description: The takers' mean effect.
      - *effect_std
      - name: correlation_with_published
        data_type: double
        description: The correlation of these effects with those in htt.

  - name: liftmart_effect_targeting
    description: "The effect among the top 20%, 40% and so on of the takers, ranked out of sample."
    config: {alias: effect_targeting, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: top_percent
        data_type: int
        description: How much of the ranking is taken, from the top.
      - name: share_of_takers
        data_type: double
        description: The share of the takers that this really holds.
      - name: effect
        data_type: double
        description: Their mean effect, measured on customers from whom the ranking was not learned.
      - name: effect_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: effect_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: gain_over_random
        data_type: double
        description: How far that is above the mean effect of all takers.
      - name: gain_over_random_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: gain_over_random_ci_high
        data_type: double
        description: The upper end of its 95% interval.
