"""The schemas that are tickerbook's."""

SCHEMAS = ("ops", "universe", "finance", "rates")
