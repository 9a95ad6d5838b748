// Reports DSH's model providers to the worker, and looks up the model of a conversation.

import { ignoreErrors } from './host_info.mjs';

const NAMESPACE = 'llm-pi-ai';

export class ModelReporter {
  #ctx;
  #worker;
  #isStale = true;
  #pendingSend = Promise.resolve();

  constructor(ctx, worker) {
    this.#ctx = ctx;
    this.#worker = worker;
    for (const event of ['settings/document-updated', 'llm/adapters-updated']) {
      ctx.on(event, () => this.invalidate(), { global: true });
    }
  }

  invalidate() {
    this.#isStale = true;
    queueMicrotask(() => this.flush());
  }

  /** Resolves once the current providers have been sent to the worker, if it is running. */
  flush() {
    if (this.#isStale && this.#worker.isRunning) {
      this.#isStale = false;
      this.#pendingSend = this.#pendingSend
        .then(() => this.#describeProviders())
        .then((description) => this.#worker.notify('models', description))
        .catch(() => {});
    }
    return this.#pendingSend;
  }

  /** Returns the model of `agent`. Call it before any await, which loses DSH's initiator. */
  getModelChoice(agent = this.#ctx.get('agents')?.currentInitiator()) {
    return ignoreErrors(() => {
      const { provider, model } = agent.session.requestContext();
      const config = agent.session.requestHeader()?.config;
      const isSameModel = config?.provider === provider && config?.model === model;
      return { provider, model, effort: isSameModel ? config.reasoningEffort : undefined };
    });
  }

  async #describeProviders() {
    const llm = this.#ctx.get('llm');
    const section = this.#ctx
      .get('settings')
      ?.describe()
      .find(({ ns }) => ns.endsWith(NAMESPACE));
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
    const defaultModel = ignoreErrors(() => this.#ctx.get('agentDefaultModel').currentSelection());
    return {
      providers: await Promise.all(
        Object.entries(section?.value.providers ?? {}).map(describeProvider),
      ),
      default: defaultModel && {
        provider: defaultModel.provider,
        model: defaultModel.model,
        effort: defaultModel.reasoningEffort,
      },
    };
  }
}
