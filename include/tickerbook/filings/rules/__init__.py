"""From a filer's facts to its standard figures, without HTTP, SQL or a clock."""
