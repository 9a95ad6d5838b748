"""Tests that the status predicts the next call's provider for random keys, limits, cooldowns and
service states.
"""

import random
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Kind
from tests.support.factories.ledger import DELEGATING_CALLER

PROVIDER_IDS = ("tavily", "baidu", "serper")
STEP_COUNT = 60


class Simulation:
    """Applies random changes to settings and fake services.

    A service failure is detectable only by a call that encounters it.
    """

    def __init__(self, api, services, clock, rng):
        self.deck, self.services, self.clock, self.rng = api, services, clock, rng
        self.failing_provider_ids = set()
        self.key_count = 0

    def change_route(self, _provider_id):
        route = self.rng.sample(PROVIDER_IDS, self.rng.randint(1, len(PROVIDER_IDS)))
        route += ["default"] * (self.rng.random() < 0.3)
        self.deck.settings.configure({"use.search": route})

    def change_cap(self, provider_id):
        cap = self.rng.choice(["daily_cap", "monthly_cap"])
        self.deck.settings.configure(
            {f"providers.{provider_id}.{cap}": self.rng.choice([0, 0, 2, 6, 15])}
        )

    def change_budget(self, _provider_id):
        """Set a budget that allows only a few billed calls, so that it is reached."""
        currency, step = self.rng.choice([("USD", 0.006), ("CNY", 0.03)])
        spent = self.deck.get_overview().spending.get_known_amount(currency)
        budget = self.rng.choice([0, spent + step, spent + 3 * step])
        self.deck.settings.configure({f"spending.monthly_{currency.lower()}": budget})

    def change_price(self, provider_id):
        self.deck.settings.configure(
            {f"providers.{provider_id}.price": self.rng.choice(["", 0, 8, 8])}
        )

    def add_key(self, provider_id):
        self.key_count += 1
        self.services[provider_id].keys.add(key := f"key-number-{self.key_count}")
        self.deck.settings.save_provider(provider_id, Draft(pasted=key), add_keys=True)

    def remove_keys(self, provider_id):
        self.deck.settings.remove_keys(provider_id)

    def advance_clock(self, _provider_id):
        self.clock.fixed += self.rng.choice([timedelta(seconds=20), timedelta(hours=2)])

    def revoke_key(self, provider_id):
        if keys := sorted(self.services[provider_id].keys):
            self.services[provider_id].keys.remove(self.rng.choice(keys))

    def exhaust_key(self, provider_id):
        if keys := sorted(self.services[provider_id].keys):
            self.services[provider_id].spent_keys.add(self.rng.choice(keys))

    def start_outage(self, provider_id):
        self.failing_provider_ids.add(provider_id)

    async def end_outage(self, provider_id):
        """End the outage and run Try now, because only a request can detect the recovery."""
        self.failing_provider_ids.discard(provider_id)
        await self.call_and_get_provider(self.deck.calls.retry_provider(provider_id))

    async def call_and_get_provider(self, call=None):
        for provider_id in PROVIDER_IDS:
            service = self.services[provider_id]
            service.queued_responses.clear()
            service.queued_responses.extend(
                [service.make_error_response(Cause.OUTAGE)]
                * 20
                * (provider_id in self.failing_provider_ids)
            )
        try:
            call = call or self.deck.calls.search("tides", caller=DELEGATING_CALLER)
            return (await call).provider
        except CallFailure:
            return None


@pytest.mark.parametrize("seed", range(6))
async def test_status_predicts_provider_of_next_call(api, services, clock, seed):
    clock.fixed = datetime(2027, 3, 15, 0, tzinfo=UTC)
    api.agents.connect()
    rng = random.Random(seed)
    simulation = Simulation(api, services, clock, rng)
    for provider_id in PROVIDER_IDS:
        services[provider_id].keys.clear()
        simulation.add_key(provider_id)
    simulation.change_route(None)
    api.settings.configure({"providers.baidu.daily_allowance": 2, "providers.serper.price": 8})
    api.settings.configure({"spending.monthly_usd": 0.01, "spending.monthly_cny": 0.04})
    changes = [
        simulation.change_route,
        simulation.change_cap,
        simulation.add_key,
        simulation.advance_clock,
    ] * 2
    changes += [
        simulation.remove_keys,
        simulation.revoke_key,
        simulation.exhaust_key,
        simulation.start_outage,
    ]
    changes += [simulation.change_budget, simulation.change_price]
    healths, outcomes, correct_predictions = set(), set(), 0
    for _ in range(STEP_COUNT):
        provider_id = rng.choice(PROVIDER_IDS)
        if provider_id in simulation.failing_provider_ids and rng.random() < 0.4:
            await simulation.end_outage(provider_id)
        rng.choice(changes)(provider_id)
        status = api.get_overview().routes[Kind.SEARCH]
        actual_provider = await simulation.call_and_get_provider()
        (call,) = api.activity.list_calls(1)
        # The prediction can be wrong only if this call is the first to encounter a failure.
        predicted_provider_outcomes = [
            attempt.outcome for attempt in call.attempts if attempt.provider == status.active_id
        ]
        if not {Cause.BAD_KEY, Cause.SPENT, Cause.OUTAGE} & set(predicted_provider_outcomes[-1:]):
            assert status.active_id == actual_provider, (status, call)
            correct_predictions += 1
        else:
            assert any(attempt.sent for attempt in call.attempts)
            assert api.get_overview().routes[Kind.SEARCH].active_id != status.active_id
        healths.add(status.health)
        outcomes |= {attempt.outcome for attempt in call.attempts}
    assert Cause.OVER_BUDGET in outcomes
    assert correct_predictions > STEP_COUNT * 0.7
    assert len(healths) > 1
