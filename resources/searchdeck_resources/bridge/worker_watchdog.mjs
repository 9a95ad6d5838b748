// Distinguishes a frozen worker from a busy one, which still acknowledges every cancel and ping.

const PING_INTERVAL_MS = 5000;
// Each ping has its own interval, so resuming from system sleep cannot time out both.
const MAX_PINGS = 2;
const MAX_STARTUP_PINGS = 12;

export class Watchdog {
  #isBusy;
  #ping;
  #onFrozen;
  #timer;
  #isResponsePending = false;
  #remainingPings = MAX_STARTUP_PINGS;

  constructor({ isBusy, ping, onFrozen }) {
    this.#isBusy = isBusy;
    this.#ping = ping;
    this.#onFrozen = onFrozen;
  }

  expectResponse() {
    this.#isResponsePending = true;
    this.#timer ??= setInterval(() => this.#check(), PING_INTERVAL_MS).unref();
  }

  recordResponse() {
    this.#isResponsePending = false;
    this.#remainingPings = MAX_PINGS;
  }

  stop() {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #check() {
    if (!this.#isResponsePending && !this.#isBusy()) this.stop();
    else if (this.#remainingPings-- > 0) this.#ping();
    else this.#onFrozen();
  }
}
