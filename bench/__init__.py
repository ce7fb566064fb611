"""The benchmarks; `python -m bench` runs them."""
