// Registers the slash commands and tools that the worker names, and forwards their calls.

import { Registry } from './registry.mjs';

const TURN_WAIT_MS = 5000;
const NOT_SERVED = 'Searchdeck is not serving this profile.';

export class Offers {
  #ctx;
  #worker;
  #WebError;
  #commands = new Registry();
  #tools = new Registry();
  #toolsChanging;

  constructor(ctx, worker, WebError) {
    this.#ctx = ctx;
    this.#worker = worker;
    this.#WebError = WebError;
    ctx.effect(() => () => [this.#commands, this.#tools].forEach((each) => each.match([])));
    // DSH lists its tools just before this, so a late answer means that it must list them again.
    ctx.on(
      'system-prompt/assemble',
      async (_assembly, context, next) =>
        (await this.#toolsChanging) ? ctx.get('systemPrompt').assemble(context) : next(),
      { prepend: true },
    );
  }

  registerCommands(definitions) {
    this.#commands.match(definitions, (definition) =>
      this.#ctx.get('commands').register({
        ...definition,
        handler: async ({ rawInput, signal }) => {
          const params = { name: definition.name, typed: rawInput ?? '' };
          const reply = await this.#worker.call('command', params, signal);
          if (reply.type === 'result') return { kind: 'success', text: reply.result };
          return { kind: 'error', text: reply.message ?? NOT_SERVED };
        },
      }),
    );
  }

  beginTurn() {
    const asking = this.#worker.call('turn', {}, AbortSignal.timeout(TURN_WAIT_MS));
    const changing = asking.then((reply) => {
      if (this.#toolsChanging === changing) this.#toolsChanging = undefined;
      return this.#tools.match(reply.result ?? [], (definition) => this.#registerTool(definition));
    });
    this.#toolsChanging = changing;
  }

  #registerTool(definition) {
    return this.#ctx.get('tools').register({
      ...definition,
      output: { schema: { type: 'string' }, render: (_arguments, text) => [{ type: 'text', text }] },
      execute: async (given, { agent, signal }) => {
        const folder = agent?.session.header.cwd ?? process.cwd();
        const params = { name: definition.name, arguments: given, folder };
        const reply = await this.#worker.call('tool', params, signal);
        if (reply.type === 'result') return reply.result;
        throw new this.#WebError(reply.message ?? NOT_SERVED, reply.code ?? 'WEB_PROVIDER_UNAVAILABLE');
      },
    });
  }
}
