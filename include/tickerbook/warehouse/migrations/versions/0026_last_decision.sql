-- All three start empty, so the next decision is a whole one, and fills them.
CREATE TABLE universe.last_decision (
    digest        text PRIMARY KEY,
    observed_days jsonb NOT NULL,
    events_due    text[],
    notices_due   text[]
);
CALL ops.describe('universe.last_decision', 'Internal. One row: what identity was last decided on, and the tickers whose events and notices are still to write. Null means all.');

CREATE TABLE universe.ticker_digests (
    ticker text COLLATE "C" PRIMARY KEY,
    digest bigint NOT NULL
);
CALL ops.describe('universe.ticker_digests', 'Internal. A hash of each ticker''s evidence when it was last decided.');

CREATE TABLE universe.ticker_keys (
    ticker text COLLATE "C" NOT NULL,
    key    text COLLATE "C" NOT NULL,
    PRIMARY KEY (ticker, key)
);
CREATE INDEX ON universe.ticker_keys (key);
CALL ops.describe('universe.ticker_keys', 'Internal. The names and identifiers that a ticker ever had. Tickers that share one are decided together.');
