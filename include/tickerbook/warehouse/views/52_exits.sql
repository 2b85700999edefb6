-- Exits are worked out at each read, so a late filing, a correction of the catalog or a retraction takes effect at once.
-- Each piece of evidence for why a security left has a precedence, and the one with the lowest number is taken:
--   1 an operator's ruling                 7 a Form 25 for a redemption
--   2 a bankruptcy as it left              8 a bankruptcy within the year
--   3 a Form 25 that drops a company       9 a notice of delisting, with no deal
--   4 a deal's closing 8-K or Form 25     10 the issuer's own Form 25
--   5 a SPAC at its trust's value         11 its last prices
--   6 a Form 25 that drops a SPAC         12 its next price
--                                         13 nothing: the reason is unknown
-- A security left between listed_until and gone_by, which are a day apart unless we missed some directories.
-- An 8-K reports events by item: 1.03 a bankruptcy, 2.01 a completed deal, 3.01 a notice of delisting, 3.03 a change of
-- holders' rights, and 5.01 a change of control. A Form 25 removes a class from its exchange, under a paragraph of
-- Rule 12d2-2. The exchange files it as 25-NSE, and the issuer as 25.

CREATE OR REPLACE VIEW universe.departure_filings AS
SELECT d.security_id, d.left_on, d.kind, d.is_spac, came.listed_on, d.listed_until, d.gone_by,
       f.cik::text COLLATE "default" AS cik, f.accession::text COLLATE "default" AS accession, f.form, string_to_array(f.items, ',') AS items, f.filed_on,
       -- Within two weeks of the departure.
       f.filed_on BETWEEN d.listed_until - 14 AND d.gone_by + 14 AS is_at_the_time,
       -- An exchange's Form 25 follows a merger by a day, but a failure by weeks, and by months where the company appeals.
       -- So a filing is timely from a month before the departure on, unless the security had been back for a week by then.
       f.filed_on >= d.listed_until - 30 AND NOT EXISTS (
           SELECT FROM universe.era_rows back WHERE back.security_id = d.security_id AND back.valid_from BETWEEN d.left_on AND f.filed_on - 7) AS is_timely
FROM universe.departures d JOIN universe.issuer_filing_rows f ON f.cik = d.cik
    AND f.filed_on BETWEEN d.listed_until - 365 AND d.gone_by + 120 AND f.form IN ('8-K', '25', '25-NSE')
-- The day of the listing that this departure ends.
CROSS JOIN LATERAL (SELECT coalesce(max(valid_from), '-infinity') FROM universe.era_rows
                    WHERE security_id = d.security_id AND valid_from <= d.ticker_from AND began_by IN ('listing', 'relisting')) came (listed_on)
-- An ETF files under its trust, whose filings are mostly about its other funds.
WHERE d.catalog = 'equity';
CALL ops.describe('universe.departure_filings', 'Internal. What each departed security''s issuer filed in the year before it left, and soon after.');

CREATE OR REPLACE VIEW universe.filed_reasons AS
WITH with_notices AS NOT MATERIALIZED (
    SELECT f.*, n.paragraph, n.description,
           -- Forms 25 are per class: Herc has one for its notes, and is listed.
           is_timely AND CASE WHEN kind IN ('common', 'adr', 'fund') THEN 'stock' ELSE kind END = ANY(n.kinds) AS removes_its_class,
           bool_or(form = '8-K' AND '3.01' = ANY(items) AND filed_on BETWEEN listed_until - 30 AND gone_by + 14) OVER its_filings AS has_notice_of_delisting,
           bool_or(form = '8-K' AND items && '{2.01,3.03,5.01}' AND is_at_the_time) OVER its_filings AS may_have_a_deal
    FROM universe.departure_filings f LEFT JOIN universe.removal_notices n
        ON n.accession = f.accession AND n.pull_id NOT IN (TABLE ops.retracted_pulls)
    WINDOW its_filings AS (PARTITION BY security_id, left_on))
SELECT DISTINCT ON (security_id, left_on) security_id, left_on, precedence, reason, filed_on,
       format('%s of %s: %s. %s', CASE WHEN form = '8-K' THEN 'An 8-K' ELSE 'A Form ' || form END, to_char(filed_on, 'YYYY-MM-DD'), says,
              universe.filing_link(cik, accession)) COLLATE "default" AS evidence,
       universe.filing_link(cik, accession) COLLATE "default" AS link
-- Each filing is tried against each clue: its precedence, the reason that it gives, its words, and when it holds.
FROM with_notices, LATERAL (VALUES
    -- A bankruptcy that is dated at the start of a listing is the old company's, from which this stock emerged.
    (2, 'failed', 'bankruptcy or receivership (item 1.03)',
        '1.03' = ANY(items) AND filed_on BETWEEN greatest(listed_until - 30, listed_on + 7) AND gone_by + 14),
    -- A company whose lenders take its assets files item 2.01 too. A SPAC is dropped for being slow, with its trust intact.
    (CASE WHEN is_spac THEN 6 ELSE 3 END, 'failed', format('the exchange dropped "%s", under paragraph (b)', description),
        removes_its_class AND paragraph = '(b)'),
    -- Item 3.01 alone is often a mere warning, and item 2.01 alone a purchase or a sale of assets.
    (4, 'acquired', 'a completed deal or a change of control (item 2.01 or 5.01), as it left its exchange',
        is_at_the_time AND (items && '{2.01,5.01}' AND ('3.01' = ANY(items) OR is_spac) OR '5.01' = ANY(items) AND has_notice_of_delisting)),
    (4, 'acquired', format('"%s" was exchanged for cash or other securities, under paragraph (a)(3)', description),
        removes_its_class AND is_at_the_time AND paragraph = '(a)(3)'),
    (7, 'redeemed', format('"%s" was redeemed or retired, under paragraph %s', description, paragraph),
        removes_its_class AND is_at_the_time AND paragraph IN ('(a)(1)', '(a)(2)')),
    (8, 'failed', 'bankruptcy or receivership (item 1.03)',
        '1.03' = ANY(items) AND filed_on BETWEEN listed_on + 7 AND gone_by),
    (9, 'failed', 'the exchange removed it some days after it had left, and an 8-K has a notice of delisting (item 3.01) and no deal',
        form = '25-NSE' AND paragraph IS NULL AND is_timely AND filed_on >= gone_by + 5 AND kind IN ('common', 'adr') AND NOT is_spac
        AND has_notice_of_delisting AND NOT may_have_a_deal),
    (10, 'withdrew', 'the issuer itself asked to leave the exchange',
        form = '25' AND is_timely AND filed_on <= gone_by + 30 OR removes_its_class AND is_at_the_time AND paragraph = '(c)')
) clue (precedence, reason, says, holds)
WHERE holds ORDER BY security_id, left_on, precedence, filed_on, accession;
CALL ops.describe('universe.filed_reasons', 'Internal. Why each security left, by its issuer''s filings alone.');

-- b is the last bar before the departure. A parting bar is one on the very day on which the security was first missing.
-- The last bar is screened if Nasdaq's screener gave or confirmed it. The screener has gone on if it has a file in the
-- week until the departure, which would have shown any later trade.
CREATE OR REPLACE VIEW prices.departure_bars AS
SELECT DISTINCT ON (d.security_id, d.left_on) d.*, b.series_id, b.day, b.close, b.marks, b.source, is_screened,
       -- Bars that stop over three months before a departure may be cut short, unless the screener went on without the stock.
       b.day >= d.listed_until - 92 OR has_screener_gone_on AS is_at_the_end,
       -- After a week, a last bar is surely the last trade only if the screener or a vendor's history has had no other.
       b.day >= d.left_on - 7 OR has_screener_gone_on OR EXISTS (
           SELECT FROM prices.answers JOIN ops.pulls p USING (pull_id)
           WHERE series_id = b.series_id AND p.day >= d.left_on AND p.source <> 'import_prices') AS is_the_last_trade,
       parting.close AS parting_close, parting.close / parting.base AS parting_growth, parting.marks AS parting_marks
FROM universe.departures d LEFT JOIN prices.spans s USING (security_id)
LEFT JOIN LATERAL (SELECT * FROM prices.bars WHERE series_id = s.series_id AND day < d.left_on AND day <= s.last_day ORDER BY day DESC LIMIT 1) b ON true
LEFT JOIN LATERAL (SELECT * FROM prices.bars WHERE series_id = b.series_id AND day = d.left_on AND day <= s.last_day LIMIT 1) parting ON true
CROSS JOIN LATERAL (SELECT b.marks & prices.mark_confirmed() > 0 OR (TABLE prices.vendors)[b.source] = 'nasdaq') screener (is_screened)
CROSS JOIN LATERAL (SELECT is_screened AND EXISTS (
    SELECT FROM prices.screener_files WHERE day BETWEEN d.left_on - 7 AND d.left_on)) later_files (has_screener_gone_on)
ORDER BY d.security_id, d.left_on, b.day DESC NULLS LAST;
CALL ops.describe('prices.departure_bars', 'Internal. Each departure, with the last bar before it, and any parting bar on its very day.');

CREATE OR REPLACE VIEW prices.exit_returns AS
SELECT d.security_id, d.ticker, d.kind, d.left_on,
       -- The day of its last trade, if that is sure and within a week of the end. Otherwise the weekday before it left.
       CASE WHEN last.day >= d.listed_until - 7 AND (d.is_the_last_trade OR last.day = d.left_on) THEN last.day
            ELSE d.left_on - CASE extract(isodow FROM d.left_on) WHEN 1 THEN 3 WHEN 7 THEN 2 ELSE 1 END END AS last_day,
       why.reason, why.evidence, why.link, why.known_on, heir.successor_id,
       last.day AS last_bar, last.close AS last_close, last.marks, d.is_screened, d.series_id, d.source, d.is_at_the_end,
       -- After a failure with no later price, a loss of 30% is assumed.
       CASE basis WHEN 'last close' THEN 0 WHEN 'over the counter' THEN later.growth - 1 WHEN 'assumed' THEN -0.3 END::float8 AS delisting_return,
       basis AS delisting_return_basis
FROM prices.departure_bars d
-- OFFSET keeps this a look-up by index. As a join it is planned for far fewer rows than there are.
LEFT JOIN LATERAL (SELECT * FROM universe.filed_reasons WHERE security_id = d.security_id AND left_on = d.left_on OFFSET 0) filed ON true
-- A successor belongs only to a security's last departure.
LEFT JOIN universe.securities heir ON heir.security_id = d.security_id AND heir.successor_id IS NOT NULL
    AND NOT EXISTS (SELECT FROM universe.era_rows back WHERE back.security_id = d.security_id AND back.valid_from >= d.left_on)
-- Its first other price once it had left: a parting bar's, or else that of the fails-to-deliver files, within 45 days.
-- Its growth is that price over the last close.
LEFT JOIN LATERAL (
    SELECT d.parting_growth, d.parting_close AS price, d.ticker, d.left_on, d.left_on AS sort_day WHERE d.parting_growth <> 1 AND d.is_at_the_end
    UNION ALL
    -- A fails file comes weeks late. It has the close of the day before, in whole cents, and repeats the last listed price
    -- for days. A cent's leeway would leave a penny stock only room to rise, and under five cents a cent says too little.
    SELECT p.price / d.close, p.price, p.symbol, p.settled_on + 31, p.settled_on + 1 FROM universe.fails_prices p
    WHERE p.cusip = d.cusip AND p.settled_on > d.day AND p.settled_on BETWEEN d.left_on AND d.left_on + 45 AND d.is_at_the_end
      AND abs(p.price - d.close) > CASE WHEN d.close < 0.25 THEN 0.0051 ELSE 0.0101 END AND d.close >= 0.05
      AND p.pull_id NOT IN (TABLE ops.retracted_pulls)
    ORDER BY sort_day, price LIMIT 1) later (growth, price, symbol, known_on, sort_day) ON true
-- For a stock that ended under $5, the share of its price that it kept over its last half year, after splits.
LEFT JOIN LATERAL (
    SELECT exp(sum(ln(close / base))) AS kept FROM prices.bars
    WHERE series_id = d.series_id AND day > d.day - 183 AND day <= d.day
      AND d.kind IN ('common', 'adr') AND d.catalog = 'equity' AND d.close < 5 AND d.is_at_the_end) half_year ON true
-- Why it left: the first of all the clues, in the order of precedence at the top of this file.
CROSS JOIN LATERAL (
    SELECT * FROM (
        (SELECT 1, reason, format('Ruling %s. %s', ruling_id, note), NULL, greatest((ruled_at AT TIME ZONE 'America/New_York')::date, d.left_on)
         FROM universe.exit_rulings
         WHERE ticker = d.ticker AND held_on >= d.ticker_from AND held_on < d.left_on AND undone_at IS NULL ORDER BY ruling_id DESC LIMIT 1)
        UNION ALL
        SELECT filed.precedence, filed.reason, filed.evidence, filed.link, greatest(filed.filed_on, d.left_on) WHERE filed.reason IS NOT NULL
        UNION ALL
        -- A SPAC's trust holds about $10 a share, and its interest.
        SELECT 5, 'redeemed', format('A SPAC whose last close, $%s, was about its trust''s value.', d.close), NULL, d.left_on
        WHERE d.is_spac AND d.kind IN ('common', 'adr', 'unit') AND d.close BETWEEN 9.5 AND 15 AND d.is_at_the_end AND heir.successor_id IS NULL
        UNION ALL
        SELECT 11, 'failed', format('Its last close was $%s, after a fall of %s%% within half a year.', d.close, round(100 * (1 - half_year.kept))), NULL, d.left_on
        WHERE half_year.kept <= 0.5
        UNION ALL
        -- A bank such as Signature files with the FDIC, so only its price shows its failure.
        SELECT 12, 'failed', format('Its last close was $%s, and it went on as %s at $%s.', d.close, later.symbol, later.price), NULL, later.known_on
        WHERE later.growth <= 0.5 AND d.kind IN ('common', 'adr', 'preferred') AND d.catalog = 'equity'
        UNION ALL
        SELECT 13, 'unknown', 'No filing or price that we hold says why.', NULL, d.left_on
    ) clue (precedence, reason, evidence, link, known_on) ORDER BY precedence LIMIT 1) why
-- Its last listed bar. The directory can drop a stock on the evening of its last trade, so that is the parting bar, if any.
-- But a stock that failed or withdrew goes on trading, and its parting bar is from over the counter.
CROSS JOIN LATERAL (
    SELECT d.left_on, d.parting_close, d.parting_marks WHERE d.parting_close IS NOT NULL AND why.reason NOT IN ('failed', 'withdrew')
    UNION ALL SELECT d.day, d.close, d.marks ORDER BY 1 DESC LIMIT 1) last (day, close, marks)
-- What its delisting return rests on. Null where nothing shows what its holders got.
CROSS JOIN LATERAL (SELECT CASE
    WHEN d.is_at_the_end IS NOT TRUE THEN NULL
    WHEN why.reason = 'redeemed' AND d.is_spac AND d.kind IN ('warrant', 'right') THEN NULL  -- The trust pays only the shares.
    WHEN why.reason IN ('acquired', 'redeemed') AND (d.is_the_last_trade OR last.day = d.left_on) THEN 'last close'
    WHEN why.reason IN ('failed', 'withdrew') AND later.growth IS NOT NULL THEN 'over the counter'
    WHEN why.reason = 'failed' THEN 'assumed' END) valued (basis);
CALL ops.describe('prices.exit_returns', 'Internal. Each departure with its reason, its last bar and its delisting return.');

CREATE OR REPLACE VIEW universe.exits AS
SELECT security_id, ticker, last_day, reason, evidence, known_on, successor_id, kind, left_on, link FROM prices.exit_returns;
CALL ops.describe('universe.exits', 'Why each stock, ETF or other listed security left. One that came back has a row for each time that it left.',
    'security_id', 'The security.',
    'ticker', 'Its ticker when it left.',
    'last_day', 'The day of its last trade. After a halt of over a week, or without prices, the last weekday on which it was listed.',
    'reason', 'acquired; failed (bankrupt, or dropped by its exchange); withdrew; redeemed; or unknown.',
    'evidence', 'The filing, with its address, or the price or ruling that shows it.',
    'known_on', 'The first day by whose end both its departure and that evidence were public.',
    'successor_id', 'The stock that took its place, where we saw one.',
    'kind', 'Its kind then, such as common or warrant.',
    'left_on', 'The first day on which it was not listed. Null where it is undated.',
    'link', 'The filing''s page at the SEC. Null where the evidence is no filing.');

-- Where the newest bar is of the day on which the security left, prices.exit_returns decides whether it was still a listed trade.
CREATE OR REPLACE VIEW prices.last_bars AS
SELECT DISTINCT ON (s.security_id) s.security_id, l.ticker,
       CASE WHEN b.day = x.left_on THEN coalesce(x.last_bar, b.day) ELSE b.day END AS day,
       CASE WHEN b.day = x.left_on THEN coalesce(x.last_close, b.close) ELSE b.close END AS close,
       b.source = ANY(ARRAY(TABLE prices.provisional_sources)) AS is_provisional, l.left_on AS valid_to, l.ended_by, l.end_basis, sec.successor_id,
       x.reason AS exit_reason, x.delisting_return, x.delisting_return_basis
FROM prices.spans s JOIN universe.securities sec USING (security_id) JOIN universe.lives l USING (security_id)
LEFT JOIN prices.exit_returns x ON x.security_id = s.security_id AND x.left_on IS NOT DISTINCT FROM l.left_on AND l.has_left,
LATERAL (SELECT * FROM prices.bars WHERE series_id = s.series_id AND day <= s.last_day ORDER BY day DESC LIMIT 1) b
ORDER BY s.security_id, b.day DESC;
CALL ops.describe('prices.last_bars', 'Each security''s last bar, beside how it ended, so that a backtest can close the position.',
    'security_id', 'The security.', 'ticker', 'Its last ticker.',
    'day', 'The day of its last bar. Where that is long before valid_to, it was halted or we lack its last days.',
    'close', 'That day''s close, which need not be what its holders got.',
    'is_provisional', 'True for an evening''s quote.',
    'valid_to', 'The first day on which it was not listed. Null while it is, or where that is not known.',
    'ended_by', 'As in universe.eras.', 'end_basis', 'As in universe.eras.',
    'successor_id', 'The stock that took its place, where we saw one.',
    'exit_reason', 'As in universe.exits. Null while it is listed.',
    'delisting_return', 'What its holders got, over this close, less one. Null while it is listed, where nothing shows it, and where we may lack its last trades.',
    'delisting_return_basis', 'last close: zero, after a takeover or a redemption. over the counter: its first price in the fails-to-deliver files. assumed: -30%, after a failure with no such price.');
