"""HTTP for every provider: proxy, TLS and the size limit."""

import sys

# Stop httpx from importing its CLI and click. It tolerates the absence of that module.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
