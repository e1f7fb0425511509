models:
  - name: liftmart_plan
    description: One row for each analysis and as_of, with its run id and whether it needs building.
    config: {materialized: liftmart_planning}
  - name: liftmart_token_families
    description: The families of tokens that each attribute uses. Each is stored once, in liftmart_token_vectors.
    config: {materialized: liftmart_per_run, meta: {kinds: [attribute]}}
  - name: liftmart_attribute_fits
    description: The models, thresholds and metrics of each attribute, as JSON.
    config: {materialized: liftmart_per_run, meta: {kinds: [attribute]}}
  - name: liftmart_attribute_predictions
    description: A score and a label for every customer.
    config: {materialized: liftmart_per_run, meta: {kinds: [attribute]}}
  - name: liftmart_windows
    description: The dates of each of a run's action windows, and of their placebos.
    config: {materialized: liftmart_per_run, meta: {kinds: [event, attribute]}}
  - name: liftmart_layouts
    description: How each run's columns are encoded, and which comparisons it makes.
    config: {materialized: liftmart_per_run}
  - name: liftmart_snapshots
    description: A sample of each run's numeric features, for the consistency checks.
    config: {materialized: liftmart_per_run}
  - name: liftmart_blocks
    description: Each run's customers, packed into dense blocks. A blocked run gets none.
    config: {materialized: liftmart_per_run, meta: {kinds: [table, event]}}
  - name: liftmart_fits
    description: The fitted models of every action, outcome and fold, as JSON.
    config: {materialized: liftmart_per_run, meta: {kinds: [table, event], reads_inputs: false}}
  - name: liftmart_predictions
    description: Out-of-fold predictions for each block. Deleted once the run is published.
    config: {materialized: liftmart_per_run, meta: {kinds: [table, event], reads_inputs: false}}
  - name: liftmart_effects
    description: Estimates and diagnostics, one JSON object for each row of a mart.
    config: {materialized: liftmart_per_run, meta: {kinds: [table, event], reads_inputs: false}}
  - name: liftmart_model_reviews
    description: How well each model fits and what it relies on, in the same form.
    config: {materialized: liftmart_per_run, meta: {kinds: [table, event], reads_inputs: false}}
  - name: liftmart_customer_effects
    description: An effect for each customer, and who was trimmed.
    config: {materialized: liftmart_per_run, meta: {kinds: [table, event], reads_inputs: false}}
  - name: liftmart_targeting
    description: Where a spec asks for one, the list of whom to treat, and the findings about it.
    config: {materialized: liftmart_per_run, meta: {kinds: [table, event], reads_inputs: false}}
  - name: liftmart_ledger
    description: Every publication, block, failure and withdrawal. Writing to it publishes.
    config: {materialized: liftmart_commit, meta: {concludes: true}}
  - name: liftmart_verdict
    description: Fails the build, saying why, if any analysis is blocked or failed.
    config: {materialized: liftmart_assertion}
