"""Private paths that clients of cuda.bindings import."""
