-- Names for the bits of prices.bars.marks and for the ranks of sources, as in `marks & prices.mark_gap() > 0`.
-- prices/rules/bars.py has the same numbers and says what each means, and a test holds the two together.
-- Each name is an IMMUTABLE function, which PostgreSQL replaces by its number before it plans a query. So a name costs
-- nothing for each row, and a condition that is written with one still matches a partial index.
DO $$
DECLARE
    name text;
    number integer;
BEGIN
    FOR name, number IN VALUES
        ('mark_first_bar', 1),
        ('mark_split_in_doubt', 2),
        ('mark_unconfirmed_jump', 4),
        ('mark_unexplained_jump', 8),
        ('mark_gap', 16),
        ('mark_dividend_in_doubt', 32),
        ('mark_dividends_unknown', 64),
        ('mark_accepted', 128),
        ('mark_restated_before', 256),
        ('mark_dividend_dropped', 512),
        ('mark_confirmed', 1024),
        ('mark_close_disputed', 2048),
        ('mark_move_disputed', 4096),
        ('mark_inferred', 8192),
        ('mark_in_a_crash', 16384),
        -- Any of the first five marks makes both of a bar's returns null.
        ('marks_of_null_return', 1 | 2 | 4 | 8 | 16),
        -- Those five, and a dividend in doubt. The index bars_in_doubt_idx has just the bars with any of these.
        ('marks_of_doubt', 1 | 2 | 4 | 8 | 16 | 32),
        -- Those six, and unknown dividends.
        ('marks_of_null_total_return', 1 | 2 | 4 | 8 | 16 | 32 | 64),
        ('rank_quote', 10),
        ('rank_screener', 20),
        ('rank_history', 30),
        ('rank_users_file', 40),
        -- What prices.bars.volume has where the volume is unknown.
        ('no_volume', -1)
    LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION prices.%I() RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN %s', name, number);
        EXECUTE format('COMMENT ON FUNCTION prices.%I IS %L', name, 'Internal. The name of a number in prices/rules/bars.py.');
    END LOOP;
END $$;
