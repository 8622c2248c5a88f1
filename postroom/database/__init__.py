"""Gets a PostgreSQL running and its schema up to date."""
