ALTER TABLE universe.captures ADD is_partial boolean NOT NULL DEFAULT false;
ALTER TABLE universe.observed_days ADD is_partial boolean NOT NULL DEFAULT false;
ALTER TABLE universe.forgotten_days ADD is_partial boolean NOT NULL DEFAULT false;
-- A new column of the table moves those that follow it in this view.
DROP VIEW IF EXISTS universe.standing_captures;

ALTER TABLE universe.coverage DROP CONSTRAINT coverage_pkey, ADD kind text NOT NULL DEFAULT 'whole', ADD PRIMARY KEY (kind, first_day);
CALL ops.describe('universe.coverage', 'The unbroken spans of days that each kind of evidence covers. Between them lie the gaps.',
    'kind', 'whole: the directory. partial: a copy of it, without the ETFs off Nasdaq. fails: sightings in the fails-to-deliver files. finra: FINRA''s word on which of those were listed.');

CREATE TABLE universe.cusip_spans (
    chain             integer NOT NULL,
    position          integer NOT NULL,
    cusip             text NOT NULL,
    symbol            text NOT NULL,
    name              text NOT NULL,
    kind              text NOT NULL,
    first_day         date NOT NULL,
    fresh_day         date NOT NULL,
    cik               text,
    link              text,
    ticker            text,
    days              date[] NOT NULL,
    shown             date[] NOT NULL,
    is_arrival_seen   boolean NOT NULL,
    is_departure_seen boolean NOT NULL,
    is_denied         boolean NOT NULL,
    PRIMARY KEY (chain, position)
);
CALL ops.describe('universe.cusip_spans', 'Internal. Each CUSIP under each symbol in the fails-to-deliver files. A chain is one security.');

CREATE TABLE universe.cusip_span_inputs (digest text PRIMARY KEY, first_landed_at timestamptz NOT NULL);
CALL ops.describe('universe.cusip_span_inputs', 'Internal. One row, which stands for the files and names that the spans were worked out from.');

CREATE TABLE universe.issuers (
    cik            text PRIMARY KEY,
    name           text NOT NULL,
    sic            text,
    industry       text,
    sector         text,
    former_names   jsonb NOT NULL,
    first_filed_on date,
    read_on        date NOT NULL,
    pull_id        bigint NOT NULL REFERENCES ops.pulls
);
CALL ops.describe('universe.issuers', 'The SEC''s filers whose CIKs we hold, the dead included.',
    'cik', 'The SEC''s id of the filer, as ten digits.',
    'name', 'Its name as of read_on.',
    'sic', 'Its industry code as of read_on. The SEC gives no earlier ones. Most funds have none.',
    'industry', 'The SEC''s words for that code.',
    'sector', 'One of eleven, from that code. Null for a blank-check company.',
    'former_names', 'A list of name, from and to. The dates are those of filings, and can be days off the market''s.',
    'first_filed_on', 'The day of its first filing, where the answer shows it.',
    'read_on', 'When the SEC was last asked.',
    'pull_id', 'The answer, in ops.pulls.');
CREATE INDEX ON ops.pulls (source, request);
