"""Finding securities by any past or present ticker, name or identifier."""

import re
from typing import Any, NamedTuple

import psycopg

from tickerbook.errors import TickerbookError
from tickerbook.universe.reads.spelling import Spellings
from tickerbook.warehouse.connection import Connection

LONGEST_TEXT = 200
# Sources disagree on these words, as in "Microsoft Corp" and "Microsoft Corporation", so a name need not have them.
_LEGAL_FORMS = {"and", "co", "company", "corp", "corporation", "inc", "incorporated", "limited", "ltd", "plc", "the"}
_GAP = "[^[:alnum:]]"
# Quote sites put the exchange beside the ticker, as in NASDAQ:META or META:NASDAQ. Only US exchanges are dropped,
# since LSE:BP is not the BP that is listed in New York.
_US_EXCHANGE = r"(?:NASDAQ(?:GS|GM|CM)?|NYSE ?(?:ARCA|AMERICAN|MKT)?|AMEX|ARCA|BATS|CBOE|XNAS|XNYS|XASE|ARCX|US)"
_EXCHANGE_BESIDE_TICKER = re.compile(rf"^{_US_EXCHANGE} *: *(?=\S)|(?<=\S) *: *{_US_EXCHANGE}$", re.IGNORECASE)


class Patterns(NamedTuple):
    """What was typed, as PostgreSQL's regular expressions. Only its letters and digits reach them."""

    cik: str | None
    ticker_start: str | None  # "brk" begins BRK.B.
    whole_ticker: str | None  # "brkb" is BRK.B.
    word_starts: list[str] | None  # A name matches if each of these begins one of its words, in any order.
    letters: str | None  # It also matches if it has these letters in a row: "jp morgan" finds JPMorgan.
    whole_words: list[str]  # The more of these a name has, the higher it ranks.


def patterns_of(text: str) -> Patterns:
    if len(text) > LONGEST_TEXT:
        raise TickerbookError(f"A search can have at most {LONGEST_TEXT} characters.")
    words = re.findall(r"[^\W_]+", _without_exchange(text))
    if not words:
        return Patterns(None, None, None, None, None, [])
    needed = [word for word in words if word.lower() not in _LEGAL_FORMS] or words
    typed = "".join(words)
    cik = re.fullmatch(r"(?:CIK)?0*(\d{1,10})", typed, re.IGNORECASE | re.ASCII)
    letters = f"{_GAP}*".join(typed)
    return Patterns(
        cik=cik[1].zfill(10) if cik else None,
        ticker_start=f"^{_GAP}*{letters}",
        whole_ticker=f"^{_GAP}*{letters}$",
        word_starts=[f"(^|{_GAP}){_spellings(word)}" for word in needed],
        letters=letters if len(typed) > 3 else None,  # Fewer letters lie by chance inside thousands of names.
        whole_words=[f"(^|{_GAP}){_spellings(word)}($|{_GAP})" for word in words],
    )


def _without_exchange(text: str) -> str:
    return _EXCHANGE_BESIDE_TICKER.sub("", text.strip(), count=1)


def _spellings(word: str) -> str:
    """A pattern for a word. The fails-to-deliver files write "class" as CL, as in FACEBOOK INC CL A."""
    return r"(class|cl\M)" if word.lower() == "class" else word


def name_matches(column: str) -> str:
    """A SQL condition, whose parameters are the fields of `Patterns`."""
    return f"({column} ~* ALL(%(word_starts)s::text[]) OR {column} ~* %(letters)s)"


def words_matched(column: str) -> str:
    """A SQL expression that ranks the names which match, with the same parameters."""
    return f"(SELECT count(*) FROM unnest(%(whole_words)s::text[]) word WHERE {column} ~* word)"


def search(conn: Connection, text: str, limit: int = 50, offset: int = 0) -> psycopg.Cursor[Any]:
    """Each match as it last was, with all its tickers and the `total` of matches.

    Whole tickers and identifiers come first, then tickers that begin with the text, then names. A security's name is
    also tried after each name of its issuer, so "facebook class a" finds "Meta Platforms, Inc. - Class A Common Stock".
    """
    patterns = patterns_of(text)
    text = _without_exchange(text)
    literal, others = Spellings(conn, only=[text]).meanings(text)
    return conn.execute(
        f"""WITH issuer_names AS MATERIALIZED (
                SELECT cik, was.name FROM universe.issuers i,
                    jsonb_to_recordset(former_names || jsonb_build_object('name', i.name)) AS was (name text)
                WHERE was.name ~* ANY(%(word_starts)s::text[]) OR was.name ~* %(letters)s),
            matches AS (
                SELECT security_id, is_exact, begins_ticker, {words_matched("both_names")} AS words
                FROM universe.era_details d LEFT JOIN issuer_names i ON i.cik = d.cik AND d.kind <> 'fund',
                LATERAL (SELECT concat_ws(' ', i.name, d.name)) AS joined (both_names), LATERAL (
                    SELECT d.ticker = ANY(%(tickers)s) OR d.ticker ~* %(whole_ticker)s OR d.cik = %(cik)s
                        OR upper(%(text)s) IN (d.figi, d.share_class_figi, d.isin, d.cusip, d.series_id, d.class_id),
                        d.ticker ~* %(ticker_start)s
                ) AS match (is_exact, begins_ticker)
                WHERE is_exact OR begins_ticker OR {name_matches("both_names")}
                UNION ALL
                SELECT coalesce(merged_into, security_id), true, false, 0 FROM universe.securities
                WHERE security_id::text = %(text)s)
            SELECT security_id, e.ticker, e.name, e.catalog, e.kind, e.exchange, e.is_active, e.valid_to, e.end_basis,
                   e.is_spac, e.is_when_issued,
                   ARRAY(SELECT DISTINCT ticker FROM universe.eras WHERE security_id = m.security_id) AS tickers,
                   count(*) OVER () AS total
            FROM (SELECT security_id, bool_or(is_exact) IS TRUE AS is_exact,
                         bool_or(begins_ticker) IS TRUE AS begins_ticker, max(words) AS words
                  FROM matches GROUP BY 1) m
            JOIN LATERAL (SELECT * FROM universe.eras WHERE security_id = m.security_id
                          ORDER BY valid_from DESC NULLS LAST LIMIT 1) e USING (security_id)
            ORDER BY m.is_exact DESC, e.ticker = ANY(%(tickers)s) DESC, m.begins_ticker DESC, m.words DESC,
                     e.is_active DESC, e.ticker, security_id
            LIMIT %(limit)s OFFSET %(offset)s""",
        {**patterns._asdict(), "text": text, "tickers": [literal, *others], "limit": limit, "offset": offset},
        prepare=False,
    )
