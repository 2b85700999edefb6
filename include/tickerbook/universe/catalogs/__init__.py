"""The index, crypto and commodity catalogs, each from its vendors' whole lists."""
