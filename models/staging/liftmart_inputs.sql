-- One row for each folder and table that the plan reads. A user's model that a spec names is a
-- parent of this one, so dbt builds it first.
select inputs.*
from values {{ liftmart.input_rows() }} as inputs (role, name, place)
