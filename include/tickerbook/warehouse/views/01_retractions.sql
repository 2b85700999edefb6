CREATE OR REPLACE VIEW ops.retracted_pulls AS SELECT pull_id FROM ops.retractions WHERE restored_at IS NULL;
CALL ops.describe('ops.retracted_pulls', 'Internal. The pulls that are withdrawn now.');

CREATE OR REPLACE VIEW universe.standing_captures AS
SELECT c.*, p.source, p.day FROM universe.captures c JOIN ops.pulls p USING (pull_id)
WHERE pull_id NOT IN (TABLE ops.retracted_pulls);
CALL ops.describe('universe.standing_captures', 'Internal. The accepted directories that are not retracted.');

CREATE OR REPLACE VIEW universe.known_days AS
SELECT source, day, origin, known_from, 'infinity'::timestamptz AS known_to, is_partial FROM universe.observed_days
UNION ALL
SELECT source, day, origin, known_from, known_to, is_partial FROM universe.forgotten_days;
CALL ops.describe('universe.known_days', 'Internal. Each day that counts or once counted as observed, with when it did.');
