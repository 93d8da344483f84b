"""``python -m basaltic_red``."""

import sys

from ._cli import main

sys.exit(main())
