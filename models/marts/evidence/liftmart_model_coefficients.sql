-- The 30 largest coefficients of each linear model, averaged over the folds.
{{ liftmart.findings('coefficients', stored_in='liftmart_model_reviews') }}
