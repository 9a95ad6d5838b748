// Searchdeck's plugin for DeepSeek Harness. It registers and forwards; the worker decides.
// `searchdeck connect` writes this folder, and `searchdeck disconnect` removes it.

import { homeVariables, hostVersion, isSupported, readConfig, reportProblem } from './host.mjs';
import { Models } from './models.mjs';
import { Offers } from './offers.mjs';
import { ID, Pin } from './pin.mjs';
import { mountRoutes } from './routes.mjs';
import { Worker } from './worker.mjs';

export const name = ID;

// Starting Python while DSH loads would slow DSH down.
const SETTLE_MS = 500;

export function apply(ctx) {
  ctx.inject(['web'], async (scope) => {
    const config = readConfig();
    if (!config) return;
    const version = await hostVersion(scope);
    if (!isSupported(version, config.oldest_dsh) || !Pin.fits(scope.web)) {
      reportProblem('unsupported', version ?? '');
      return;
    }
    // Only DSH's own class keeps an error's code.
    const { WebError } = await scope.loader.import('@deepseek-ai/dsh-web');
    serve(scope, WebError);
  });
}

function serve(ctx, WebError) {
  const pins = [new Pin(ctx.web, 'search'), new Pin(ctx.web, 'fetch')];
  const hostNews = () => ({
    profile: ctx.get('profileContext')?.name ?? '',
    defaults: Object.fromEntries(pins.map((pin) => [pin.kind, pin.knownEarlier])),
  });
  let routes;
  const worker = new Worker({
    environment: () => homeVariables(ctx),
    onStart() {
      worker.notify('host', hostNews());
      models.changed();
    },
    onReady(offered) {
      offers.registerCommands(offered.commands);
      routes ??= mountRoutes(ctx, worker, offered.routes);
    },
  });
  const models = new Models(ctx, worker);
  const offers = new Offers(ctx, worker, WebError);

  async function forward(pin, request, params, signal) {
    const reply = await worker.call(pin.kind, params, signal);
    if (reply.type === 'result') return reply.result;
    if (reply.type === 'error') throw new WebError(reply.message, reply.code);
    const started = performance.now();
    let outcome = 'unknown';
    try {
      const result = await pin.handBack(request, signal, reply.to);
      outcome = 'ok';
      if (!reply.notice) return result;
      const noted = (text) => [reply.notice, text].filter(Boolean).join('\n\n');
      return result.body
        ? { ...result, body: { ...result.body, content: noted(result.body.content) } }
        : { ...result, content: noted(result.content) };
    } finally {
      worker.notify('handed_back', {
        kind: pin.kind,
        instead_of: reply.instead_of,
        outcome: signal?.aborted ? 'cancelled' : outcome,
        latency_seconds: (performance.now() - started) / 1000,
      });
    }
  }

  const [search, fetch] = pins;
  ctx.web.registerSearchProvider({
    id: ID,
    available: () => !search.handingBack,
    async search(request, signal) {
      const conversation = models.choiceOf();
      worker.start();
      await models.announced();
      const params = { query: request.query, max_results: request.maxResults, conversation };
      return forward(search, request, params, signal);
    },
  });
  ctx.web.registerFetchProvider({
    id: ID,
    available: () => !fetch.handingBack,
    fetch: (request, signal) => forward(fetch, request, { url: request.url }, signal),
  });

  function claim() {
    if (pins.filter((pin) => pin.claim()).length > 0) worker.notify('host', hostNews());
  }

  ctx.effect(() => {
    claim();
    let settling;
    const stopWaiting = ctx.get('appReady')?.onReady(() => {
      settling = setTimeout(() => worker.start(), SETTLE_MS).unref();
    });
    return () => {
      stopWaiting?.();
      clearTimeout(settling);
      pins.forEach((pin) => pin.release());
      worker.stop();
    };
  });
  ctx.on('loader/volatile-update', claim, { global: true });
  // Other plugins overwrite the pin with no event.
  ctx.on('tools/pre-execute', (_execution, next) => {
    claim();
    return next();
  });
  ctx.on('agent/status', ({ agent, status }) => {
    if (status === 'running') offers.beginTurn();
    else worker.notify('turn_ended', { conversation: models.choiceOf(agent) });
  });
}
