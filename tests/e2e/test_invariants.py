"""A seeded, stateful property test of the status and spending promises, with three MCP servers.

Each step is a search, a fault, a clock jump, a Test or a changed setting. The checks compare
`status --json` and `usage --json` with what the agents received and what the fakes billed.
"""

import io
import json
import os
import random
from collections import Counter
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from searchdeck.cli.app import run_root_command
from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure
from tests.support.drivers.mcp_client import McpClient
from tests.support.drivers.simulated_clock import SimulatedClock
from tests.support.fakes.billing import (
    BILLED_FAULTS,
    EMPTY_RESULTS,
    UNBILLED_FAULTS,
    BillingBaidu,
    BillingSerper,
    BillingTavily,
    SwitchableProxy,
)
from tests.support.platforms import UNDER_WINE
from tests.support.programs import LONG_TESTS_ENABLED

STEP_COUNT = 50
SEEDS = range(10 if LONG_TESTS_ENABLED else 1)
PRIMARY_HOST = "primary.invalid"
FAKE_CLASSES = {"tavily": BillingTavily, "baidu": BillingBaidu, "serper": BillingSerper}
TOLERANCE = 1e-9
# No client can count an allowance if its clock is on another day than the service's. From 01:00 to
# 07:00 UTC, each of these errors stays within the same day in UTC and in Beijing.
START_TIME = datetime(2027, 3, 5, 1, tzinfo=UTC)
LAST_HOUR = 6
CLOCK_ERRORS = (timedelta(hours=8), timedelta(minutes=5), timedelta(minutes=-30))


@dataclass(frozen=True)
class Scenario:
    """A route, as a dict from provider id to the account of each of its keys."""

    accounts: dict
    settings: dict = field(default_factory=dict)
    key_variable: str | None = None
    """The variable that holds the primary's key, which the third agent lacks."""


SCENARIOS = {
    "one account": Scenario({"tavily": "AAA", "baidu": "AA", "serper": "A"}),
    "two accounts": Scenario({"tavily": "ABA", "serper": "A", "baidu": "A"}),
    "one account without readings": Scenario({"baidu": "AAA", "serper": "A"}),
    "separate accounts": Scenario(
        {"baidu": "AB", "tavily": "AA"}, {"providers.baidu.separate_accounts": True}
    ),
    "key in a variable": Scenario({"tavily": "A", "baidu": "AA"}, key_variable="TAVILY_API_KEY"),
}


@dataclass
class Agent:
    """An MCP server, and the model of its calls. The counts are lower bounds of the design's."""

    name: str
    client: McpClient
    uses_proxy: bool
    called_at: datetime | None = None
    was_served_by_primary: bool = True
    miss_count: int = 0
    fault_count: int = 0

    def reset_counts(self):
        self.miss_count = self.fault_count = 0


class Simulation:
    """Runs random steps against real processes, and checks the invariants after each."""

    def __init__(self, api, run, scenario, seed):
        self.api, self.run, self.scenario = api, run, scenario
        self.random = random.Random(seed)
        self.primary_id = next(iter(scenario.accounts))
        self.true_time, self.clock_error = START_TIME, timedelta()
        self.budgets = {"USD": 0.04, "CNY": 0.15}
        self.is_free_only = False
        self.is_recovery_proven = False
        self.health = None
        self.fakes, self.agents, self.proxy = {}, [], None
        self.query_numbers = count()
        self.log = []
        self.coverage = Counter()

    @property
    def primary(self):
        return self.fakes[self.primary_id]

    def start_processes(self, stack, monkeypatch):
        self.advance_clock(timedelta())
        settings = {
            "use.search": tuple(self.scenario.accounts),
            "cache.seconds": 0,
            "providers.baidu.daily_allowance": BillingBaidu.free_count,
            "providers.serper.price": BillingSerper.price * 1000,
        }
        for provider_id, accounts in self.scenario.accounts.items():
            fake_class = FAKE_CLASSES[provider_id]
            keys = {f"{fake_class.key}{index}": name for index, name in enumerate(accounts)}
            fake = stack.enter_context(fake_class(keys, lambda: self.true_time))
            self.fakes[provider_id] = fake
            host = PRIMARY_HOST if fake is self.primary else fake.host
            settings[f"providers.{provider_id}.base_url"] = f"http://{host}:{fake.port}"
            settings[f"providers.{provider_id}.requests_per_second"] = 0
        self.api.settings.configure(settings | self.scenario.settings)
        self.store_budgets()
        for provider_id, fake in self.fakes.items():
            if fake is self.primary and self.scenario.key_variable:
                monkeypatch.setenv(self.scenario.key_variable, *fake.accounts)
            else:
                self.api.settings.save_provider(provider_id, Draft(pasted="\n".join(fake.accounts)))
        if tavily := self.fakes.get("tavily"):
            # Most of the allowance was used before Searchdeck's first reading.
            for key, account in tavily.accounts.items():
                tavily.usage[tavily.get_usage_key(key)] = {"A": 975, "B": 990}[account]
        assert self.run(self.api.calls.refresh_quotas(in_background=False)) == []
        self.proxy = stack.enter_context(SwitchableProxy(self.primary))
        environments = {
            "direct": dict(os.environ),
            "proxied": os.environ | {"HTTP_PROXY": self.proxy.url},
            "restricted": {
                name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")
            },
        }
        for name, environment in environments.items():
            client = McpClient(self.api.now.build_mcp_command(), env=environment)
            self.agents.append(Agent(name, stack.enter_context(client), name == "proxied"))
        for agent in self.agents:
            agent.client.open(agent.name)

    def run_random_step(self):
        weights = {
            self.search_in_sequence: 10,
            self.search_concurrently: 4,
            self.start_fault: 2,
            self.repair_faults: 2,
            self.recover_and_search: 2,
            self.stop_proxy: 1,
            self.skip_time: 3,
            self.jump_clock: 2,
            self.test_primary: 1,
            self.change_spending_setting: 3,
        }
        (step,) = self.random.choices(list(weights), list(weights.values()))
        if step not in {self.search_in_sequence, self.search_concurrently}:
            self.is_recovery_proven = False
        step()
        self.check_invariants()

    def search_in_sequence(self):
        agent = self.random.choice(self.agents)
        for _ in range(10 if self.primary.fault == EMPTY_RESULTS else self.random.randint(1, 4)):
            self.run_searches([agent])
            self.check_invariants()

    def search_concurrently(self):
        self.run_searches(self.agents * self.random.randint(1, 2))

    def start_fault(self):
        provider_id = self.random.choice([self.primary_id] * 3 + list(self.fakes))
        self.fakes[provider_id].fault = self.random.choice([*UNBILLED_FAULTS, *BILLED_FAULTS])
        self.log.append(f"{provider_id} fails: {self.fakes[provider_id].fault}")

    def repair_faults(self):
        self.proxy.is_down = False
        for fake in self.fakes.values():
            fake.fault = None
        self.log.append("all faults are repaired")

    def recover_and_search(self):
        self.repair_faults()
        # Most cooldowns end within this time, and no observation expires.
        self.skip_time(minutes=65)
        for agent in self.random.sample(self.agents, len(self.agents)) + self.agents[:1]:
            self.run_searches([agent])
            self.check_invariants()

    def stop_proxy(self):
        self.proxy.is_down = True
        self.log.append("the proxy is down")

    def skip_time(self, minutes=None):
        duration = timedelta(minutes=minutes or self.random.choice([1, 20, 24 * 60, 72 * 60]))
        target = self.true_time + duration
        if target.hour > LAST_HOUR:
            target = target.replace(hour=START_TIME.hour) + timedelta(days=1)
        if target.day > 15:
            target = (target + timedelta(days=20)).replace(day=START_TIME.day)
        self.advance_clock(target - self.true_time)
        self.log.append(f"the time is {target}")

    def jump_clock(self):
        self.clock_error = timedelta() if self.clock_error else self.random.choice(CLOCK_ERRORS)
        self.advance_clock(timedelta())
        self.log.append(f"the clock error is {self.clock_error.total_seconds()} s")

    def test_primary(self):
        self.advance_clock(timedelta(seconds=1))
        bills, has_passed = self.get_bills(), False
        with suppress(CallFailure):
            has_passed = bool(self.run(self.api.calls.test_provider(self.primary_id, Draft())))
        self.log.append(f"Test: has_passed={has_passed}")
        self.check_free_only(bills)
        if has_passed:
            self.reset_counts()

    def change_spending_setting(self):
        name = self.random.choice(["overage", "free_only", "budgets"])
        match "free_only" if self.is_free_only else name:
            case "overage":
                overage = self.random.choice(["defer", "allow", "allow", "stop"])
                self.api.settings.configure({f"providers.{self.primary_id}.overage": overage})
                self.log.append(f"overage={overage}")
            case "free_only":
                self.is_free_only = not self.is_free_only
                self.api.settings.configure({"spending.free_only": self.is_free_only})
                self.log.append(f"free_only={self.is_free_only}")
            case "budgets":
                self.budgets = {currency: 2 * amount for currency, amount in self.budgets.items()}
                self.store_budgets()
                self.log.append(f"budgets={self.budgets}")
        self.reset_counts()

    def store_budgets(self):
        self.api.settings.configure(
            {f"spending.monthly_{code.lower()}": amount for code, amount in self.budgets.items()}
        )

    def reset_counts(self):
        for agent in self.agents:
            agent.reset_counts()

    def advance_clock(self, duration):
        self.true_time += duration
        self.api.now.set_time(self.true_time + self.clock_error)
        for agent in self.agents:
            if self.get_idle_time(agent) > timedelta(hours=23):
                agent.reset_counts()

    def get_idle_time(self, agent):
        return self.api.now() - agent.called_at if agent.called_at else timedelta.max

    def run_searches(self, agents):
        """Send one search for each item of `agents` at once, and update the model."""
        self.advance_clock(timedelta(seconds=1))
        bills, was_recovery_proven = self.get_bills(), self.is_recovery_proven
        for agent in agents:
            query = f"ferry {next(self.query_numbers)}"
            agent.client.send("tools/call", name="web_search", arguments={"query": query})
        hits = {agent.name: [] for agent in agents}
        for agent in agents:
            text = agent.client.read()["result"]["content"][0]["text"]
            hits[agent.name].append(self.primary.page_host in text)
        calls = self.api.activity.list_calls(len(agents))
        for call in calls:
            attempts = [f"{attempt.provider}:{attempt.outcome}" for attempt in call.attempts]
            self.log.append(f"{call.caller} ({len(agents)} at once): {' '.join(attempts)}")
        for agent in self.agents:
            if agent.name in hits:
                self.update_agent(agent, hits[agent.name], calls)
        self.check_free_only(bills)
        # A direct success is needed, because the status is read without the proxy.
        self.is_recovery_proven = any(not agent.uses_proxy for agent in agents) and all(
            agent.was_served_by_primary or self.get_idle_time(agent) > timedelta(hours=25)
            for agent in self.agents
        )
        if was_recovery_proven and self.is_recovery_proven:
            # The primary answered before and after the last status, with no other step between.
            self.coverage["healthy"] += 1
            assert self.health == "ok", f"health was {self.health} while the primary answered"

    def update_agent(self, agent, hits, calls):
        agent.called_at, agent.was_served_by_primary = self.api.now(), all(hits)
        was_deferred = any(
            attempt.outcome == "deferred"
            for call in calls
            if call.caller == agent.name
            for attempt in call.attempts
        )
        if any(hits) or was_deferred:
            agent.reset_counts()
        else:
            agent.miss_count += 1
            agent.fault_count += self.primary.fault != EMPTY_RESULTS

    def get_bills(self):
        bills = Counter()
        for fake in self.fakes.values():
            bills[fake.currency] += fake.bills_by_month[f"{self.true_time:%Y-%m}"]
        return bills

    def read_report(self, command):
        with redirect_stdout(io.StringIO()) as output:
            run_root_command.main([command, "--json"], obj=self.api, standalone_mode=False)
        return json.loads(output.getvalue())

    def check_free_only(self, earlier_bills):
        if self.is_free_only:
            self.coverage["free_only"] += 1
            assert self.get_bills() == earlier_bills, "a request was billed under free_only"

    def check_invariants(self):
        status = self.read_report("status")["search"]
        self.health = status["health"]
        self.log.append(f"  status: {self.health} {status['cause']}, bills: {self.get_bills()}")
        for agent in self.agents:
            if agent.fault_count >= 3 or agent.miss_count >= 10:
                self.coverage["run of failures"] += 1
                assert self.health != "ok", f"health is ok after {agent.name}'s run of failures"
        reported = self.read_report("usage")["spent_this_month"]
        for currency, bill in self.get_bills().items():
            self.coverage["billed"] += bill > 0
            assert bill <= self.budgets[currency] + TOLERANCE, f"{currency} bill exceeds the budget"
            assert (reported.get(currency) or 0) >= bill - TOLERANCE, "spending is underreported"


@pytest.fixture
def clock(tmp_path):
    simulated_clock = SimulatedClock(tmp_path / "clock")
    simulated_clock.set_time(START_TIME)
    return simulated_clock


@pytest.mark.slow
@pytest.mark.skipif(UNDER_WINE, reason="Wine keeps a descriptor for each stat of an open ledger")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("scenario_name", SCENARIOS)
def test_status_and_spending_invariants_hold(api, run, dns, monkeypatch, scenario_name, seed):
    dns[PRIMARY_HOST] = "127.0.0.1"
    simulation = Simulation(api, run, SCENARIOS[scenario_name], f"{scenario_name} {seed}")
    with ExitStack() as stack:
        simulation.start_processes(stack, monkeypatch)
        try:
            for _ in range(STEP_COUNT):
                simulation.run_random_step()
        finally:
            # Pytest shows this only for a failed test.
            print(*simulation.log, simulation.coverage, sep="\n")
    # A run that never reached these states would prove nothing. Other seeds may miss one.
    assert seed or all(simulation.coverage[name] for name in ("healthy", "run of failures"))
