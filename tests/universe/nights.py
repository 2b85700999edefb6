"""Comparing what two ways of deciding identity have stored."""

from collections import Counter

_DECIDED = {
    "universe.era_rows": ["era_id"],
    "universe.securities": ["minted_at"],
    "(SELECT * FROM universe.beliefs WHERE known_to IS NULL)": ["known_from"],
    "universe.id_changes": ["changed_at", "change_id"],
    "universe.spellings": [],
    "universe.event_rows": ["event_id"],
    "(SELECT * FROM universe.event_lines WHERE superseded_at IS NULL)": ["line_id", "recorded_at"],
    "universe.memberships": [],
    "universe.constituents": [],
    "(SELECT kind, key, security_id, detail, closed_at IS NULL AS is_open FROM ops.issues)": [],
}


def decided_rows(conn):
    """Every era, id, event, doubt, notice and member, without the numbers of rows and the moments of writing."""
    return Counter(
        (relation, row)
        for relation, left_out in _DECIDED.items()
        for (row,) in conn.execute(f"SELECT (to_jsonb(t) - %s::text[])::text FROM {relation} t", [left_out])
    )
