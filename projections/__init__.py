"""Events to plain SQLite tables, and from those the results, analyses, exports and the report."""
