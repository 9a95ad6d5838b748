"""Groups the repositories of the SQLite ledger."""

from collections.abc import Callable
from datetime import datetime

from searchdeck.ledger.calls import CallRepository
from searchdeck.ledger.cooldowns import CooldownRepository, ProxyResolver
from searchdeck.ledger.observations import ObservationRepository
from searchdeck.ledger.rate_limits import RateLimitRepository
from searchdeck.ledger.readings import ReadingRepository
from searchdeck.ledger.requests import RequestRepository
from searchdeck.ledger.totals import TotalsRepository
from searchdeck.storage.database import Database
from searchdeck.usage.activity import ActivityRepository
from searchdeck.usage.alerts import AlertRepository


class Ledger:
    """Holds every repository, all on one `Database`."""

    def __init__(
        self, database: Database, clock: Callable[[], datetime], resolve_proxy: ProxyResolver
    ) -> None:
        self.database = database
        self.calls = CallRepository(database)
        self.activity = ActivityRepository(database)
        self.requests = RequestRepository(database)
        self.totals = TotalsRepository(database)
        self.readings = ReadingRepository(database)
        self.cooldowns = CooldownRepository(database, clock, resolve_proxy)
        self.rate_limits = RateLimitRepository(database)
        self.observations = ObservationRepository(database)
        self.alerts = AlertRepository(database)
