"""Generates the type stubs of the extension and of the packages that import their names lazily."""
