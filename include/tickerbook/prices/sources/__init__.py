"""Yahoo's charts and quotes, EODHD's prices, and a user's own file."""
