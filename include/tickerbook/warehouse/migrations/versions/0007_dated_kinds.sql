-- An upgrade ends by deciding identity again, which fills these in, and gives each entry of `earlier` its own kind.
ALTER TABLE universe.era_rows
    ADD is_spac boolean NOT NULL DEFAULT false,
    ADD is_when_issued boolean NOT NULL DEFAULT false;
