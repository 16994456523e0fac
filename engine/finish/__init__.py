"""The steps after levelling: pixels in, pixels out."""
