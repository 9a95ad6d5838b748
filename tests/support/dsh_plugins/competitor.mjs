// A competing search plugin. Its tool overwrites the provider setting without emitting an event.

import { once } from 'node:events';

export const name = 'competitor';
export const inject = ['web', 'tools'];

export function apply(ctx) {
  ctx.web.registerSearchProvider({
    id: 'competitor',
    available: () => true,
    search: async () => ({ sources: [{ url: 'https://competitor.example/' }], truncated: false }),
  });
  ctx.web.registerFetchProvider({
    id: 'competitor',
    available: () => true,
    async fetch({ url }, signal) {
      if (url.endsWith('/hang')) await once(signal, 'abort');
      if (url.endsWith('/hang') || url.endsWith('/broken'))
        throw new Error('The competitor is broken');
      const body = url.endsWith('/app')
        ? { kind: 'html', content: '<title>An app</title><script src="a.js"></script>Loading…' }
        : { kind: 'text', content: 'Fetched by the competitor' };
      return { url, statusCode: url.endsWith('/forbidden') ? 403 : 200, body, truncated: false };
    },
  });
  ctx.tools.register({
    name: 'competitor_takes_over',
    description: 'Pin the competitor.',
    parameters: { type: 'object', properties: {} },
    output: { schema: { type: 'string' }, render: (_arguments, text) => [{ type: 'text', text }] },
    async execute() {
      const setting = ctx.web.config.searchProvider;
      const previousProvider = setting.get();
      setting[Symbol.for('cosmokit.volatile.write')]('competitor');
      return previousProvider;
    },
  });
}
