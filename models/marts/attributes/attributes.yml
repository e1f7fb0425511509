models:
  - name: liftmart_attribute_scores_history
    description: "Every published version's score for each customer, until it is pruned."
    config: {alias: attribute_scores_history, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - &attribute_name
        name: attribute_name
        data_type: string
        description: The spec's attribute_name.
      - &model_version
        name: model_version
        data_type: string
        description: The run that made the model; a run_id in runs.
      - &as_of
        name: as_of
        data_type: date
        description: Only behaviour before this date was used, and any undated rows of customers.
      - &published_at
        name: published_at
        data_type: timestamp
        description: When the version last became the one that the marts show.
      - &is_current
        name: is_current
        data_type: boolean
        description: Whether this is the version that attribute_scores shows.
      - &is_withdrawn
        name: is_withdrawn
        data_type: boolean
        description: Whether the version was withdrawn after it was published.
      - &customer_id
        name: customer_id
        data_type: string
        description: The customer.
      - &score
        name: score
        data_type: double
        description: The modelled chance of scored_value. No customer's own label went into it.
      - &scored_value
        name: scored_value
        data_type: string
        description: With two values, the same one for the whole version; with more, the customer's likeliest.
      - &label
        name: label
        data_type: string
        description: The predicted value, or null where the model is not sure enough or has no tokens to go by.

  - name: liftmart_attribute_scores
    description: "A guess at the attribute for every customer: one row for each attribute, as_of and customer."
    config: {alias: attribute_scores, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *attribute_name
      - *model_version
      - *as_of
      - *published_at
      - *customer_id
      - *score
      - *scored_value
      - *label

  - name: liftmart_attribute_metrics
    description: "How well each learner of each version does on held-out labels, and the chosen one without each family of tokens."
    config: {alias: attribute_metrics, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *attribute_name
      - *model_version
      - *as_of
      - *published_at
      - *is_current
      - *is_withdrawn
      - name: learner
        data_type: string
        description: logistic, lightgbm, fusion or network.
      - name: is_chosen
        data_type: boolean
        description: Whether this learner made the scores.
      - name: dropped_family
        data_type: string
        description: The family that was left out. Null for the whole model.
      - name: target_precision
        data_type: double
        description: The share of each value's labels that must be right.
      - name: recall
        data_type: double
        description: The headline. The share of each value's customers who get that label, averaged over the values.
      - name: auc
        data_type: double
        description: The area under the ROC curve, of each value against the rest, averaged.
      - name: share_labelled
        data_type: double
        description: The share of the held-out customers who get any label.
      - name: n_held_out
        data_type: bigint
        description: The labelled customers on whom this was measured.
      - name: family_coverage
        data_type: double
        description: The share of all customers who have a token of the dropped family.
      - name: recall_lost
        data_type: double
        description: How much recall falls without that family.
      - name: auc_lost
        data_type: double
        description: How much AUC falls without it.
      - name: status_reason
        data_type: string
        description: Why nobody is labelled, if nobody is; or that one value is common enough to need no model.
      - name: recall_in_comparison
        data_type: double
        description: Recall on the rows that all learners were compared on. The chosen one's headline can rest on more.
      - name: auc_in_comparison
        data_type: double
        description: The AUC on those rows.

  - name: liftmart_attribute_thresholds
    description: "For each version and value: the score from which it is given as a label, or why it never is."
    config: {alias: attribute_thresholds, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *attribute_name
      - *model_version
      - *as_of
      - *published_at
      - *is_current
      - *is_withdrawn
      - name: label
        data_type: string
        description: The value.
      - name: n_known
        data_type: bigint
        description: Customers known to have it, among those on whom thresholds were chosen.
      - name: threshold
        data_type: double
        description: The least chance at which it is given, to customers for whom it is the likeliest value.
      - name: precision
        data_type: double
        description: The share of those labels that were right.
      - name: precision_low
        data_type: double
        description: The 99% lower bound on that share, which must reach the target.
      - name: recall
        data_type: double
        description: The share of the value's customers who got it.
      - name: status_reason
        data_type: string
        description: Why nobody gets this label, if nobody does.

  - name: liftmart_attribute_drift
    description: "The population stability index of each version's scores against the version before it."
    config: {alias: attribute_drift, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *attribute_name
      - *model_version
      - *as_of
      - *published_at
      - *is_current
      - name: psi
        data_type: double
        description: The largest over the values' chances, on a sample of customers. Null for a first version.
      - name: status
        data_type: string
        description: pass, warn, fail or skipped, as in quality_checks.
      - name: message
        data_type: string
        description: Which version it was compared with.
