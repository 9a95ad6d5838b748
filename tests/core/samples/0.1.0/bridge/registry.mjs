// Keeps what is registered with DSH equal to a list of definitions.

import { orNothing } from './host.mjs';

export class Registry {
  #undo = new Map();

  /** Returns whether anything changed. */
  match(definitions, register) {
    const wanted = new Map(definitions.map((each) => [JSON.stringify(each), each]));
    const stale = [...this.#undo.keys()].filter((key) => !wanted.has(key));
    const added = [...wanted.keys()].filter((key) => !this.#undo.has(key));
    for (const key of stale) {
      this.#undo.get(key)?.();
      this.#undo.delete(key);
    }
    // A name that another plugin holds, or a service that this profile lacks, costs only that one.
    for (const key of added) this.#undo.set(key, orNothing(() => register(wanted.get(key))));
    return stale.length + added.length > 0;
  }
}
