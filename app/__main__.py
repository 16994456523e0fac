"""`python -m upright360.app`, and the desktop bundle's entry point."""

import sys

from upright360.app.cli import program

sys.exit(program())
