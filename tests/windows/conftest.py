"""Windows-only tests. On Linux, run: python3 scripts/wine.py -m pytest tests/windows"""

import sys

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]
