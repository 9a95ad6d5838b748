// Holds DSH's choice of search or fetch provider, in this process only. A stored pin would fail
// every search once Searchdeck was gone.

export const ID = 'searchdeck';

const WRITE = Symbol.for('cosmokit.volatile.write');
// For a DSH that has stored our id, when no worker is there to name the real earlier provider.
const STOCK = { search: 'deepseek-official', fetch: 'http' };

export class Pin {
  handingBack = false;
  /** The provider before us: null if DSH had no pin, undefined if it has stored our own id. */
  knownEarlier;
  #web;

  static fits(web) {
    const cells = [web.config?.searchProvider, web.config?.fetchProvider];
    return cells.every((cell) => typeof cell?.[WRITE] === 'function');
  }

  constructor(web, kind) {
    this.#web = web;
    this.kind = kind;
  }

  /** Become the provider. Whoever is displaced is the new meaning of Default. */
  claim() {
    const found = this.#cell.get() ?? null;
    if (found === ID) return false;
    this.knownEarlier = found;
    this.#cell[WRITE](ID);
    return true;
  }

  release() {
    if (this.#cell.get() === ID) this.#cell[WRITE](this.#earlier ?? undefined);
  }

  /** DSH reads the cell before its first await, so no other call sees the swap. */
  handBack(request, signal, provider = this.#earlier) {
    const current = this.#cell.get();
    this.handingBack = true;
    this.#cell[WRITE](provider ?? undefined);
    try {
      return this.#web[this.kind](request, signal);
    } finally {
      this.#cell[WRITE](current);
      this.handingBack = false;
    }
  }

  get #cell() {
    return this.#web.config[`${this.kind}Provider`];
  }

  get #earlier() {
    return this.knownEarlier === undefined ? STOCK[this.kind] : this.knownEarlier;
  }
}
