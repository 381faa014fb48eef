"""Benchmarks. pytest collects none of them."""
