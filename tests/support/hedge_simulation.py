"""Simulates a provider's calls against the hedge delay, without sending any."""

from collections import deque

from searchdeck.routing.hedging import compute_hedge_delay

LATENCY_DISTRIBUTIONS = {
    "narrow": lambda rng: rng.lognormvariate(0, 0.25),
    "log-normal": lambda rng: rng.lognormvariate(0, 0.7),
    "Pareto": lambda rng: rng.paretovariate(2) / 2**0.5,
}
"""Functions that draw a latency with a median of 1 from the `random.Random` instance `rng`."""


def simulate_calls(durations, *, is_fallback_free, history=()):
    """Return each call's hedge delay and whether it was hedged. The fallback always wins."""
    latencies, unanswered, calls = deque(history, maxlen=200), [], []
    for seconds in durations:
        delay = compute_hedge_delay(2, list(latencies), unanswered, is_fallback_free)
        calls.append((delay, seconds > delay))
        if seconds > delay:
            unanswered.insert(0, delay + 0.3)
        else:
            latencies.appendleft(seconds)
            unanswered.clear()
    return calls
