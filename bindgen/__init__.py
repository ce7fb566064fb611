"""Generates cuspid.bindings from NVIDIA's headers. docs/bindings.md describes the parts."""
