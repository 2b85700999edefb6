"""Symbol changes, listings and delistings, as vendors report them."""
