// Keeps registrations with DSH in sync with a list of definitions.

import { ignoreErrors } from './host_info.mjs';

export class RegistrationSet {
  #disposers = new Map();

  /** Calls `register` for new `definitions`, disposes of the rest, and returns true on a change. */
  sync(definitions, register) {
    const expected = new Map(
      definitions.map((definition) => [JSON.stringify(definition), definition]),
    );
    const staleKeys = [...this.#disposers.keys()].filter((key) => !expected.has(key));
    const addedKeys = [...expected.keys()].filter((key) => !this.#disposers.has(key));
    for (const key of staleKeys) {
      this.#disposers.get(key)?.();
      this.#disposers.delete(key);
    }
    // A name conflict with another plugin, or a missing service, skips only that definition.
    for (const key of addedKeys) {
      this.#disposers.set(
        key,
        ignoreErrors(() => register(expected.get(key))),
      );
    }
    return staleKeys.length + addedKeys.length > 0;
  }
}
