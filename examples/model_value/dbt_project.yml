name: recommender
version: 1.0.0
config-version: 2
profile: liftmart

flags:
  send_anonymous_usage_stats: false

vars:
  liftmart_transactions: revenue

models:
  liftmart:
    +schema: effects
