"""Metadata blocks, whatever file holds them."""
