// Patches the real DSH with the behavior documented for 0.2.2 and 0.2.3, which have no runnable build.

export const name = 'newer_dsh';
export const inject = ['web', 'tools', 'settings'];

const BUILT_IN_PROVIDER = 'newer-stock';
const MAX_RESULTS = 10;
const SUMMARY_CHARACTERS = 800;
const FATAL_ERROR_CODES = [
  'AUTH_FAILED',
  'CREDENTIAL_MISSING',
  'MISCONFIGURED',
  'UNAVAILABLE',
  'AMBIGUOUS',
  'CONFIGURED_MISSING',
  'CONFIGURED_UNAVAILABLE',
].map((suffix) => `WEB_PROVIDER_${suffix}`);

export async function apply(ctx, { readsPinLate = false, cachedModelProviders = [] }) {
  const { WebError } = await ctx.loader.import('@deepseek-ai/dsh-web');
  const hasKey = (llmProvider) => llmProvider === 'deepseek';
  ctx.web.registerSearchProvider({
    id: BUILT_IN_PROVIDER,
    available: () => true,
    ready: async (llmProvider) => hasKey(llmProvider),
    async search(request) {
      if (!hasKey(request.llmProvider))
        throw new WebError('No key', 'WEB_PROVIDER_CREDENTIAL_MISSING');
      return { sources: [{ url: 'https://stock.example/', snippet: JSON.stringify(request) }] };
    },
  });

  const settings = Object.getPrototypeOf(ctx.settings);
  const describe = settings.describe;
  settings.describe = function (...args) {
    const setBuiltInProvider = (entry) => ({
      ...entry,
      base: { ...entry.base, searchProvider: BUILT_IN_PROVIDER },
    });
    return describe
      .apply(this, args)
      .map((entry) => (entry.ns === 'web' ? setBuiltInProvider(entry) : entry));
  };

  for (const kind of ['search', 'fetch']) {
    Object.getPrototypeOf(ctx.web)[`${kind}Ready`] = async function (llmProvider) {
      if (readsPinLate) await null;
      const provider = this[`${kind}Providers`].get(this.config[`${kind}Provider`].get());
      return provider ? ((await provider.ready?.(llmProvider)) ?? true) : false;
    };
  }

  const registerJsonTool = (name, handler) =>
    ctx.tools.register({
      name,
      description: 'Emulates a newer DSH.',
      parameters: { type: 'object', properties: {} },
      timeoutMs: 60_000,
      output: {
        schema: { type: 'string' },
        render: (_arguments, text) => [{ type: 'text', text }],
      },
      execute: async (args) => JSON.stringify(await handler(args)),
    });
  for (const llmProvider of cachedModelProviders) {
    cacheReadiness(ctx, llmProvider, () =>
      registerJsonTool(`search_on_${llmProvider}`, () => 'unused'),
    );
  }
  registerJsonTool('newer_ready', ({ kind, llmProvider }) => ctx.web[`${kind}Ready`](llmProvider));
  registerJsonTool('newer_search', async ({ queries, ...options }) => {
    const search = (query) => ctx.web.search({ query, maxResults: MAX_RESULTS, ...options });
    const outcomes = await Promise.allSettled(queries.map(search));
    const fatal = outcomes.find(({ reason }) => FATAL_ERROR_CODES.includes(reason?.code));
    if (fatal) throw fatal.reason;
    const getText = ({ summary, snippet }) => summary?.slice(0, SUMMARY_CHARACTERS) ?? snippet;
    return outcomes.map(({ value, reason }) => value?.sources.map(getText) ?? reason.code);
  });
}

/** Keeps the tool of `registerTool` registered while the last check for `llmProvider` passed. */
function cacheReadiness(ctx, llmProvider, registerTool) {
  let unregisterTool;
  let checkCount = 0;
  async function checkReadiness() {
    const checkNumber = ++checkCount;
    const isReady = await ctx.web.searchReady(llmProvider);
    if (checkNumber !== checkCount) return;
    unregisterTool?.();
    unregisterTool = isReady ? registerTool() : undefined;
  }
  ctx.on('web/providers-changed', () => void checkReadiness());
  checkReadiness();
}
