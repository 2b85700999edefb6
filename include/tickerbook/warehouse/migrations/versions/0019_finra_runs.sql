CREATE TABLE universe.finra_days (day date PRIMARY KEY);
CALL ops.describe('universe.finra_days', 'Internal. Each day whose FINRA file the spans were worked out from.');

CREATE TABLE universe.finra_runs (
    symbol    text NOT NULL,
    first_day date NOT NULL,
    end_day   date NOT NULL
);
CALL ops.describe('universe.finra_runs', 'Internal. Each run of days on which FINRA''s files have a symbol, spelt without separators. end_day is the first day after it.');

-- The next night works the spans out again from the archived files, and fills both tables.
UPDATE universe.cusip_span_inputs SET digest = '';
