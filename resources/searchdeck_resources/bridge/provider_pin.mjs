// Overrides DSH's search or fetch provider setting, in memory only. A stored pin would make every
// search fail after Searchdeck is uninstalled.

import { AsyncLocalStorage } from 'node:async_hooks';

export const PLUGIN_ID = 'searchdeck';

const WRITE = Symbol.for('cosmokit.volatile.write');
// The built-in providers of the oldest supported DSH, used if DSH does not report its own.
const FALLBACK_PROVIDERS = { search: 'deepseek-official', fetch: 'http' };

export class ProviderPin {
  isDelegating = false;
  /** What `claim` replaced: null if none was set, undefined if DSH stored PLUGIN_ID. */
  displacedProvider;
  #web;
  #getBuiltInProviders;
  #builtInProvider;
  #isCheckingReadiness = new AsyncLocalStorage();

  static isSupported(web) {
    const settings = [web.config?.searchProvider, web.config?.fetchProvider];
    return settings.every((setting) => typeof setting?.[WRITE] === 'function');
  }

  constructor(web, kind, getBuiltInProviders) {
    this.#web = web;
    this.kind = kind;
    this.#getBuiltInProviders = getBuiltInProviders;
  }

  get builtInProvider() {
    const provider =
      this.#builtInProvider === undefined
        ? this.#getBuiltInProviders()?.[this.kind]
        : this.#builtInProvider;
    if (provider !== PLUGIN_ID) this.#builtInProvider = provider;
    if (this.#builtInProvider === undefined) return FALLBACK_PROVIDERS[this.kind];
    return this.#builtInProvider;
  }

  /** Selects Searchdeck, and returns whether that is a change. Default is the replaced provider. */
  claim() {
    const provider = this.#setting.get() ?? null;
    if (provider === PLUGIN_ID) return false;
    this.displacedProvider = provider;
    this.#setting[WRITE](PLUGIN_ID);
    return true;
  }

  release() {
    if (this.#setting.get() === PLUGIN_ID) this.#setting[WRITE](this.#defaultProvider ?? undefined);
  }

  delegate(request, signal, provider = this.#defaultProvider) {
    return this.#runWithProvider(provider, () => this.#web[this.kind](request, signal));
  }

  /** Resolves to whether `provider` is ready. An error gives true, so the tool stays listed. */
  async isReady(parameters, provider = this.#defaultProvider) {
    // A DSH that read the setting after an await would call this method recursively.
    // The flag is per call chain, because DSH checks several agents concurrently.
    if (this.#isCheckingReadiness.getStore()) return true;
    const checkProvider = () => this.#web[`${this.kind}Ready`](...parameters);
    try {
      return await this.#isCheckingReadiness.run(true, () =>
        this.#runWithProvider(provider, checkProvider),
      );
    } catch {
      return true;
    }
  }

  /** Runs `action` with `provider` selected. DSH reads it before any await, so calls can't race. */
  #runWithProvider(provider, action) {
    const previousProvider = this.#setting.get();
    this.isDelegating = true;
    this.#setting[WRITE](provider ?? undefined);
    try {
      return action();
    } finally {
      this.#setting[WRITE](previousProvider);
      this.isDelegating = false;
    }
  }

  get #setting() {
    return this.#web.config[`${this.kind}Provider`];
  }

  /** If DSH has stored PLUGIN_ID, only the worker knows which provider was replaced. */
  get #defaultProvider() {
    return this.displacedProvider === undefined ? this.builtInProvider : this.displacedProvider;
  }
}
