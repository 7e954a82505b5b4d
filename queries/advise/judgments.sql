-- The rows of `findings`, and with a `reason` those of `unchecked`, from one pass over the inputs.
--
-- kind: report
-- provides: judgments
select * from _findings_and_unchecked;
