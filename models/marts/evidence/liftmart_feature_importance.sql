-- Permutation importance, out of sample, of the 20 features that each model leans on most.
{{ liftmart.findings('importance', stored_in='liftmart_model_reviews') }}
