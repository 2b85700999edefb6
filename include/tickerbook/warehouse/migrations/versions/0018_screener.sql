CREATE TABLE prices.screener_choice (
    is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
    since      date NOT NULL
);
CALL ops.describe('prices.screener_choice', 'Internal. The first day that any run of prices_build has asked for.');

CREATE TABLE prices.screener_commits (
    committed_at timestamptz PRIMARY KEY,
    day          date NOT NULL,
    is_read      boolean NOT NULL
);
CALL ops.describe('prices.screener_commits', 'Internal. The commits of the screener''s archive, each with the last trading day that had closed.');

CREATE TABLE prices.screener_files (
    day      date NOT NULL,
    exchange smallint NOT NULL,
    pull_id  bigint NOT NULL REFERENCES ops.pulls,
    source   smallint NOT NULL,
    follows  boolean NOT NULL,
    PRIMARY KEY (day, exchange)
);
CALL ops.describe('prices.screener_files', 'Internal. The file that holds each day of each exchange. It follows where its changes are measured from the day before.');

-- By ticker, not by security, so that a correction of the catalog needs no file to be read again.
CREATE TABLE prices.screener_rows (
    month  date NOT NULL,
    ticker text COLLATE "C" NOT NULL,
    rows   bytea NOT NULL,
    PRIMARY KEY (ticker, month)
);
CREATE INDEX ON prices.screener_rows (month);
CALL ops.describe('prices.screener_rows', 'Internal. One ticker''s rows of one month, packed as prices/rules/screener_rows.py says.');

CREATE TABLE prices.screener_news (
    day date PRIMARY KEY
);
CALL ops.describe('prices.screener_news', 'Internal. The days whose files have changed, until the series are marked for them.');

CREATE TABLE prices.share_rows (
    shares    float8 NOT NULL,
    series_id integer NOT NULL,
    day       date NOT NULL,
    PRIMARY KEY (series_id, day)
);
CALL ops.describe('prices.share_rows', 'Internal. The screener''s share count, on each day when it changed and once a month.');

CREATE TABLE prices.idle_days (
    series_id integer NOT NULL,
    day       date NOT NULL,
    traded_on date NOT NULL,
    PRIMARY KEY (series_id, day)
);
CALL ops.describe('prices.idle_days', 'Internal. The days on which the screener shows that a stock did not trade, soon after one on which it did.');

ALTER TABLE prices.series ADD screened_eras text, ADD screener_due_from date, ADD dispute_day date, ADD dispute text;

-- Nearly half of the screener's bars lack only their dividends, which is too many to read for each return. A panel reads
-- where each run of such bars ends, and finds the other null returns by a smaller index.
CREATE TABLE prices.unknown_dividend_ends (
    series_id integer NOT NULL,
    day       date NOT NULL,
    PRIMARY KEY (series_id, day)
);
CALL ops.describe('prices.unknown_dividend_ends', 'Internal. The last of each run of bars whose dividends are unknown.');
INSERT INTO prices.unknown_dividend_ends
SELECT series_id, day FROM prices.bars b WHERE marks & 127 > 0 AND marks & 64 > 0 AND coalesce((
    SELECT marks & 64 = 0 FROM prices.bars WHERE series_id = b.series_id AND day > b.day ORDER BY day LIMIT 1), true);
DROP INDEX prices.bars_with_null_return_idx;
CREATE INDEX bars_in_doubt_idx ON prices.bars (series_id, day) WHERE marks & 63 > 0;
