-- Earlier releases took weekly bars and closes adjusted for dividends from a user's file. They also let a vendor
-- replace a dividend with one that was off by a split's ratio.
ALTER TABLE prices.series ADD is_to_review boolean NOT NULL DEFAULT false;
UPDATE prices.series SET is_to_review = true WHERE series_id IN (
    SELECT series_id FROM prices.answers JOIN ops.pulls USING (pull_id) WHERE source = 'import_prices'
    UNION SELECT series_id FROM prices.action_rows
    WHERE kind IN ('dividend', 'capital_gain') AND replaced_at IS NOT NULL
      AND source IN (SELECT source_id FROM prices.sources WHERE name IN ('yahoo_chart', 'eodhd_history')));
