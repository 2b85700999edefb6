"""PostgreSQL: connections, migrations, views, pulls and backups."""
