-- A pull is one archived answer of a vendor. An operator can retract it, and can restore it later.
CREATE OR REPLACE VIEW ops.retracted_pulls AS SELECT pull_id FROM ops.retractions WHERE restored_at IS NULL;
CALL ops.describe('ops.retracted_pulls', 'Internal. The pulls that are withdrawn now.');

-- A capture is a copy of Nasdaq's directory that has passed our checks. It stands unless its pull is retracted.
CREATE OR REPLACE VIEW universe.standing_captures AS
SELECT c.*, p.source, p.day FROM universe.captures c JOIN ops.pulls p USING (pull_id)
WHERE pull_id NOT IN (TABLE ops.retracted_pulls);
CALL ops.describe('universe.standing_captures', 'Internal. The accepted directories that are not retracted.');

-- A day whose file was retracted moves to forgotten_days. A read with an earlier known_at must still count it.
CREATE OR REPLACE VIEW universe.known_days AS
SELECT source, day, origin, known_from, 'infinity'::timestamptz AS known_to, is_partial FROM universe.observed_days
UNION ALL
SELECT source, day, origin, known_from, known_to, is_partial FROM universe.forgotten_days;
CALL ops.describe('universe.known_days', 'Internal. Each day that counts or once counted as observed, with when it did.');
