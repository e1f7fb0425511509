-- The same takers and controls, estimated over an earlier period in which the action had not
-- happened.
{{ liftmart.findings('placebo') }}
