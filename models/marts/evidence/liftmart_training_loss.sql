-- The loss at each pass of a linear fit and at each round of boosting.
{{ liftmart.findings('training_loss', stored_in='liftmart_model_reviews') }}
