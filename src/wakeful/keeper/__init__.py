"""One small detached process per run, which owns the agent's pipes and journals what passes.

Standard library only, for Python 3.9 or later, with relative imports: it runs apart from the
rest of wakeful. A running keeper imports nothing more, since an upgrade may replace its files.
It uses `_socket` and `_signal`, as their public wrappers would add a megabyte to every task.
"""
