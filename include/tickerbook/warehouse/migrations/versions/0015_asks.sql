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
