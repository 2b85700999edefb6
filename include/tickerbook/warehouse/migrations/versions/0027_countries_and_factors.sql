CREATE TABLE prices.country_files (
    exchange smallint NOT NULL,
    day      date NOT NULL,
    pull_id  bigint NOT NULL REFERENCES ops.pulls,
    PRIMARY KEY (exchange, day)
);
CALL ops.describe('prices.country_files', 'Internal. The screener''s files whose countries have been read: each exchange''s first of each month.');

CREATE TABLE prices.country_spells (
    ticker     text COLLATE "C" NOT NULL,
    exchange   smallint NOT NULL,
    valid_from date NOT NULL,
    valid_to   date,
    country    text NOT NULL,
    PRIMARY KEY (ticker, exchange, valid_from)
);
CALL ops.describe('prices.country_spells', 'Internal. Each unbroken run of those files that give one ticker one country.');

CREATE TABLE ops.factor_comparisons (
    every       text PRIMARY KEY CHECK (every IN ('day', 'month')),
    compared_at timestamptz NOT NULL,
    comparison  jsonb NOT NULL
);
CALL ops.describe('ops.factor_comparisons', 'Internal. The last comparison with Ken French''s factors, by day and by month, for the console.');
