// Tells the worker about DSH's model providers, and which model a conversation is using.

import { orNothing } from './host.mjs';

const NAMESPACE = 'llm-pi-ai';

export class Models {
  #ctx;
  #worker;
  #stale = true;
  #sending = Promise.resolve();

  constructor(ctx, worker) {
    this.#ctx = ctx;
    this.#worker = worker;
    for (const event of ['settings/document-updated', 'llm/adapters-updated']) {
      ctx.on(event, () => this.changed(), { global: true });
    }
  }

  changed() {
    this.#stale = true;
    queueMicrotask(() => this.announced());
  }

  /** Resolves once a running worker knows the providers as they are now. */
  announced() {
    if (this.#stale && this.#worker.isRunning) {
      this.#stale = false;
      this.#sending = this.#sending
        .then(() => this.#describe())
        .then((news) => this.#worker.notify('models', news))
        .catch(() => {});
    }
    return this.#sending;
  }

  /** Call it before any await, while DSH still knows whose call this is. */
  choiceOf(agent = this.#ctx.get('agents')?.currentInitiator()) {
    return orNothing(() => {
      const { provider, model } = agent.session.requestContext();
      const config = agent.session.requestHeader()?.config;
      const isSame = config?.provider === provider && config?.model === model;
      return { provider, model, effort: isSame ? config.reasoningEffort : undefined };
    });
  }

  async #describe() {
    const llm = this.#ctx.get('llm');
    const section = this.#ctx.get('settings')?.describe().find(({ ns }) => ns.endsWith(NAMESPACE));
    const entries = llm?.listConfigurableProviders() ?? [];
    const describeModel = async ({ provider, id, name }) => {
      const info = await llm.resolveModelInfo(provider, id).catch(() => undefined);
      return { id, name, efforts: info?.reasoning?.efforts.map((effort) => effort.id) };
    };
    const describeProvider = async ([id, profile]) => ({
      id,
      profile,
      entry: entries.find((entry) => entry.provider === id && entry.settingsNs.endsWith(NAMESPACE)),
      models: await Promise.all((await llm.listModels(id).catch(() => [])).map(describeModel)),
    });
    const usual = orNothing(() => this.#ctx.get('agentDefaultModel').currentSelection());
    return {
      providers: await Promise.all(Object.entries(section?.value.providers ?? {}).map(describeProvider)),
      default: usual && { provider: usual.provider, model: usual.model, effort: usual.reasoningEffort },
    };
  }
}
