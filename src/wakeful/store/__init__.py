"""The record, on SQLite or PostgreSQL: one module of queries for each table."""
