"""The sections of a security's page: what each reads, and what its template is given."""
