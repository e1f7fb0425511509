{% test percentile_shift(model, column_name, reference, within=0.05) %}
    {{ liftmart.drift_above(model, column_name, reference, 'percentile_shift', within) }}
{% endtest %}


{% test null_rate_shift(model, column_name, reference, within=0.01) %}
    {{ liftmart.drift_above(model, column_name, reference, 'null_rate_shift', within) }}
{% endtest %}


{% test fill_value_change(model, column_name, reference) %}
    {{ liftmart.drift_above(model, column_name, reference, 'fill_value_change', 0) }}
{% endtest %}


{% test bucket_edge_shift(model, column_name, reference, within=0.05) %}
    {{ liftmart.drift_above(model, column_name, reference, 'bucket_edge_shift', within) }}
{% endtest %}


{#- dbt compares whole numbers, so the result is PSI in thousandths: it warns at 0.1 and fails at 0.25. -#}
{% test psi(model, column_name, reference) %}
    {{ config(fail_calc='coalesce(floor(max(psi) * 1000), 0)', warn_if='>= 100', error_if='>= 250') }}
    {{ liftmart.drift_above(model, column_name, reference, 'psi', 0) }}
{% endtest %}
