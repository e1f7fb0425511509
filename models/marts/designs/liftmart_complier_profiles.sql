-- How those who act only if offered differ from everyone.
{{ liftmart.findings('compliers') }}
