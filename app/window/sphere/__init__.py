"""The votes, the doubt and the CMMatrix, on a sphere."""
