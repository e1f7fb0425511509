-- The held-out loss at each penalty or grid point that was tried.
{{ liftmart.findings('penalty_search', stored_in='liftmart_model_reviews') }}
