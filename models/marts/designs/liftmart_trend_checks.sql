-- Whether takers and controls moved alike before the action.
{{ liftmart.findings('trend_checks') }}
