-- universe.eras shows its tickers in the database's collation, and an index serves only its own.
CREATE INDEX era_rows_shown_ticker_idx ON universe.era_rows (ticker COLLATE "default");

-- The few bars whose return is null, so that a return over years need not read the others.
CREATE INDEX bars_with_null_return_idx ON prices.bars (series_id, day) WHERE marks & 127 > 0;
