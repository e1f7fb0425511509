-- How well each model predicts, in and out of sample, on up to 10,000 customers of each arm.
{{ liftmart.findings('model_fit', stored_in='liftmart_model_reviews') }}
