CREATE TABLE ops.asks (
    source       text NOT NULL,
    key          text NOT NULL,
    asked_at     timestamptz NOT NULL,
    outcome      text NOT NULL CHECK (outcome IN ('answered', 'empty', 'failed')),
    cause        text,
    answered_at  timestamptz,
    missed_since timestamptz,
    PRIMARY KEY (source, key)
);
CALL ops.describe('ops.asks', 'The last time that a source was asked for each of its many items, such as a chart, a file or a filer.',
    'source', 'The source that was asked.',
    'key', 'The item.',
    'asked_at', 'When it was last asked for.',
    'outcome', 'answered, empty where the vendor had nothing, or failed.',
    'cause', 'Why it failed.',
    'answered_at', 'When it was last answered. Null if it never was.',
    'missed_since', 'Since when it has been empty or failing while the vendor answered for others. The longer ago, the more seldom it is asked for.');

CREATE TABLE prices.sources (
    source_id      smallint PRIMARY KEY,
    name           text NOT NULL UNIQUE,
    vendor         text NOT NULL,
    title          text NOT NULL,
    rank           smallint NOT NULL,
    is_provisional boolean NOT NULL
);
CALL ops.describe('prices.sources', 'Internal. A copy of the list in prices/sources/registry.py, for the views.');
INSERT INTO prices.sources VALUES
    (1, 'yahoo_quotes', 'yahoo', 'Yahoo Finance', 10, true),
    (2, 'eodhd_bulk', 'eodhd', 'EODHD', 11, true),
    (3, 'eodhd_history', 'eodhd', 'EODHD', 30, false),
    (4, 'yahoo_chart', 'yahoo', 'Yahoo Finance', 31, false),
    (5, 'import_prices', 'import', 'your own file', 40, false);

-- Null for the series that are already stored, so that each is asked for whole at its next turn.
ALTER TABLE prices.series ADD whole_due_at timestamptz;
COMMENT ON COLUMN prices.series.asked_at IS 'No longer written, nor are failed_at and asked_dead_at: see ops.asks.';
