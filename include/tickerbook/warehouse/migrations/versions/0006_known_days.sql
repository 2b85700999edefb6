-- When identity was first decided with this day's file, on the clock of universe.beliefs. Null until then.
ALTER TABLE universe.observed_days ADD known_from timestamptz;

-- A directory imported in order was known at its day's end, and any other when its landing began. An import is the
-- capture that began at the time in the file's footer.
UPDATE universe.observed_days o SET known_from = (
    SELECT min(CASE
        WHEN c.began_at = c.created_at AND o.origin IN ('first', 'imported')
        THEN least((o.day + time '23:59:59') AT TIME ZONE 'America/New_York', p.fetched_at)
        ELSE (SELECT min(r.landed_at - r.duration) FROM ops.receipts r WHERE r.landed_at >= p.fetched_at
              AND r.table_name IN ('universe.equity_universe', 'universe.etf_universe')) END)
    FROM universe.captures c JOIN ops.pulls p USING (pull_id) WHERE p.day = o.day)
WHERE o.source = 'nasdaq_directory';
