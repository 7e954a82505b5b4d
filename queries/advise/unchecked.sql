-- The rules that could not look at some kernels, by cause.
--
-- kind: report
select reason, string_agg(distinct rule, ', ' order by rule) as rules, count(distinct function_id) as kernels
from judgments
where reason is not null
group by reason
order by kernels desc, reason;
