-- The reference against which the log's drift is measured.
select score
from {{ source('logs', 'prediction_log') }}
where day = (select min(day) from {{ source('logs', 'prediction_log') }})
