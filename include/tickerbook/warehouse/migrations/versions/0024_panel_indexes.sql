CREATE INDEX ON prices.series (ticker);
CREATE INDEX ON prices.series (first_owner);
CREATE INDEX ON prices.series (screener_due_from) WHERE screener_due_from IS NOT NULL;
CREATE INDEX ON universe.securities (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX ON universe.era_rows (cik);
CREATE INDEX ON universe.era_rows USING gin (jsonb_path_query_array(earlier, '$[*].cik') jsonb_path_ops) WITH (fastupdate = off)
    WHERE earlier IS NOT NULL;

-- A filer has some sixty items, and a panel asks for a few.
CREATE INDEX ON filings.figures (cik, item_id);
DROP INDEX filings.figures_cik_idx;
