-- A mistyped name is an error that offers the nearest one, since an empty result would pass for an answer.

-- The marks around the name make its first and last letter count twice: 'sofr' gives ^, ^s, s, so, o and so on.
CREATE OR REPLACE FUNCTION ops.letter_groups(name text) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT array_agg(DISTINCT substr(padded, start, width))
    FROM (SELECT '^' || lower(left(btrim($1), 100)) || '$') AS name (padded),
         generate_series(1, length(padded) - 1) start, generate_series(1, 2) width
$$;
COMMENT ON FUNCTION ops.letter_groups IS 'Internal. A name''s letters and pairs of letters, by which names are compared.';

-- The score is the share of their letter groups that two names have in common. The shorter choice wins a tie.
CREATE OR REPLACE FUNCTION ops.nearest(name text, choices text[]) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT choice FROM ops.letter_groups($1) typed, unnest($2) choice, ops.letter_groups(choice) known
    ORDER BY (SELECT count(*) FROM unnest(known) letters WHERE letters = ANY(typed))::float8
             / (cardinality(typed) + cardinality(known)) DESC, length(choice), choice
    LIMIT 1
$$;
COMMENT ON FUNCTION ops.nearest IS 'Internal. The choice that shares the most letters and pairs of letters with a name.';
