"""The equity and ETF catalogs, from a daily capture of what is listed."""
