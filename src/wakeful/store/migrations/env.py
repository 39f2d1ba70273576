"""Alembic's entry point. `wakeful.store.migrate` supplies the connection."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
