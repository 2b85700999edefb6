ALTER TABLE ops.receipts ADD is_complete boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN ops.receipts.is_complete IS
    'True where every source that the table needs was read. A table is as fresh as its newest such fetch.';
UPDATE ops.receipts SET is_complete = true
WHERE fetch_began_at IS NOT NULL AND (sources_read <> '{}' OR left_out = '{}' AND degraded = '{}');

ALTER TABLE ops.issues ADD closed_by text, ADD ended_at timestamptz;
COMMENT ON COLUMN ops.issues.closed_by IS 'The person who closed it. Null where it closed because its cause ended.';
COMMENT ON COLUMN ops.issues.ended_at IS 'When its cause was seen to have ended. Closing an issue does not end its cause.';
UPDATE ops.issues SET closed_by = substring(resolution FROM '^closed by ([^:]+)');
UPDATE ops.issues SET ended_at = closed_at
WHERE severity = 'error' OR kind = 'degraded' OR resolution IN (
    'the stored values have changed', 'settled by later evidence or a ruling', 'the history adds up',
    'the subject now resolves', 'disproved by later evidence or a ruling');
CREATE INDEX ON ops.issues (table_name) WHERE ended_at IS NULL;
CREATE INDEX ON ops.receipts (run_id);
