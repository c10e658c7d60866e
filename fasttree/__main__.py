"""`python -m fasttree` is the `fasttree` command."""

import sys

from fasttree.cli.main import script

sys.exit(script())
