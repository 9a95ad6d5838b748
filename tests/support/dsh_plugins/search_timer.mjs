// A tool that measures the latency of DSH's own web service, excluding model turns.

import { setTimeout as sleep } from 'node:timers/promises';

export const name = 'search_timer';
export const inject = ['web', 'tools'];

export function apply(ctx) {
  let queryCount = 0;
  const callProvider = ({ url, query }) =>
    url
      ? ctx.web.fetch({ url })
      : ctx.web.search({ query: query ?? `q${++queryCount}`, maxResults: 8 });
  ctx.tools.register({
    name: 'search_timer',
    description: 'Time searches or fetches.',
    parameters: { type: 'object', properties: {} },
    timeoutMs: 300_000,
    output: { schema: { type: 'string' }, render: (_arguments, text) => [{ type: 'text', text }] },
    async execute({ rounds, pause_ms = 0, at_once = 1, ...request }) {
      const durationsMs = [];
      for (let round = 0; round < rounds; round++) {
        if (pause_ms) await sleep(pause_ms);
        const startTime = performance.now();
        await Promise.all(Array.from({ length: at_once }, () => callProvider(request)));
        durationsMs.push(Number((performance.now() - startTime).toFixed(3)));
      }
      return JSON.stringify(durationsMs);
    },
  });
}
