// Handles DSH's readiness checks, and invalidates the results that a newer DSH caches per agent.

import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as yieldToEventLoop, setTimeout as sleep } from 'node:timers/promises';

import { ignoreErrors } from './host_info.mjs';

const WORKER_TIMEOUT_MS = 5000;
const isReassembling = new AsyncLocalStorage();

export class Readiness {
  #ctx;
  #worker;
  #pendingChecks = new Set();
  /** For each kind of call, the route states behind the results that DSH may have cached. */
  #cachedStates = new Map();

  constructor(ctx, worker) {
    this.#ctx = ctx;
    this.#worker = worker;
    // DSH lists its tools just before this event, so it must list them again after a change.
    ctx.on(
      'system-prompt/assemble',
      async (_assembly, context, next) => {
        if (isReassembling.getStore() || !(await this.#revalidate())) return next();
        return isReassembling.run(true, () => ctx.get('systemPrompt').assemble(context));
      },
      { prepend: true },
    );
  }

  /** Resolves to whether DSH should offer the tool of `pin`. `parameters` are DSH's own. */
  check(pin, parameters) {
    const pendingCheck = this.#queryWorker(pin.kind)
      .then((response) => {
        const states = this.#cachedStates.get(pin.kind) ?? new Set();
        this.#cachedStates.set(pin.kind, states.add(getRouteState(response)));
        return response.type === 'hand_back' ? pin.isReady(parameters, response.to) : true;
      })
      .finally(() => this.#pendingChecks.delete(pendingCheck));
    this.#pendingChecks.add(pendingCheck);
    return pendingCheck;
  }

  /** Makes DSH repeat its checks. A DSH that caches none has no listener for the event. */
  invalidate() {
    this.#cachedStates.clear();
    ignoreErrors(() => this.#ctx.emit('web/providers-changed'));
  }

  /** Resolves to true if DSH's tool list may have changed, once its checks have ended. */
  async #revalidate() {
    const hadPendingChecks = this.#pendingChecks.size > 0;
    const staleFlags = await Promise.all(
      [...this.#cachedStates].map(async ([kind, states]) => {
        const currentState = getRouteState(await this.#queryWorker(kind));
        return [...states].some((state) => state !== currentState);
      }),
    );
    if (staleFlags.includes(true)) this.invalidate();
    if (!hadPendingChecks && this.#pendingChecks.size === 0) return false;
    // The timeout covers a check of DSH's own provider, which may never end.
    const timeout = sleep(WORKER_TIMEOUT_MS, undefined, { ref: false });
    await Promise.race([Promise.allSettled(this.#pendingChecks), timeout]);
    this.#pendingChecks.clear();
    // DSH applies a result some microtasks after it resolves.
    await yieldToEventLoop();
    return true;
  }

  #queryWorker(kind) {
    return this.#worker.call('ready', { kind }, AbortSignal.timeout(WORKER_TIMEOUT_MS));
  }
}

/** Returns who decides the readiness in `response`: Searchdeck, or the provider delegated to. */
function getRouteState(response) {
  return response.type === 'hand_back' ? `delegated to ${response.to}` : 'ready';
}
