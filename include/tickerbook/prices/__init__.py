"""Daily prices, splits and dividends, by security."""
