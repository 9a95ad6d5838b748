// Registers the slash commands and tools that the worker declares, and forwards their calls.

import { RegistrationSet } from './registration_set.mjs';

const TURN_TIMEOUT_MS = 5000;
// The first turn can also include the worker's startup, which is slow on a busy machine.
const FIRST_TURN_TIMEOUT_MS = 30_000;
const PROFILE_DISABLED_MESSAGE = 'Searchdeck is not serving this profile.';

export class Registrar {
  #ctx;
  #worker;
  #WebError;
  #commands = new RegistrationSet();
  #tools = new RegistrationSet();
  #pendingToolSync;
  #turnTimeoutMs = FIRST_TURN_TIMEOUT_MS;

  constructor(ctx, worker, WebError) {
    this.#ctx = ctx;
    this.#worker = worker;
    this.#WebError = WebError;
    ctx.effect(() => () => [this.#commands, this.#tools].forEach((set) => set.sync([])));
    // DSH lists its tools just before this event, so it must list them again after a late response.
    ctx.on(
      'system-prompt/assemble',
      async (_assembly, context, next) =>
        (await this.#pendingToolSync) ? ctx.get('systemPrompt').assemble(context) : next(),
      { prepend: true },
    );
  }

  registerCommands(definitions) {
    this.#commands.sync(definitions, (definition) =>
      this.#ctx.get('commands').register({
        ...definition,
        handler: async ({ rawInput, signal }) => {
          const params = { name: definition.name, typed: rawInput ?? '' };
          const response = await this.#worker.call('command', params, signal);
          if (response.type === 'result') return { kind: 'success', text: response.result };
          return {
            kind: 'error',
            text: response.message ?? response.excuse ?? PROFILE_DISABLED_MESSAGE,
          };
        },
      }),
    );
  }

  beginTurn() {
    const pendingResponse = this.#worker.call('turn', {}, AbortSignal.timeout(this.#turnTimeoutMs));
    this.#turnTimeoutMs = TURN_TIMEOUT_MS;
    const toolSync = pendingResponse.then((response) => {
      if (this.#pendingToolSync === toolSync) this.#pendingToolSync = undefined;
      return this.#tools.sync(response.result ?? [], (definition) =>
        this.#registerTool(definition),
      );
    });
    this.#pendingToolSync = toolSync;
  }

  #registerTool(definition) {
    return this.#ctx.get('tools').register({
      ...definition,
      output: {
        schema: { type: 'string' },
        render: (_arguments, text) => [{ type: 'text', text }],
      },
      execute: async (toolArguments, { agent, signal }) => {
        const directory = agent?.session.header.cwd ?? process.cwd();
        const params = { name: definition.name, arguments: toolArguments, folder: directory };
        const response = await this.#worker.call('tool', params, signal);
        if (response.type === 'result') return response.result;
        const message = response.message ?? response.excuse ?? PROFILE_DISABLED_MESSAGE;
        throw new this.#WebError(message, response.code ?? 'WEB_PROVIDER_ERROR');
      },
    });
  }
}
