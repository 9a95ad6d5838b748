// Searchdeck's plugin for DeepSeek Harness. It forwards web calls to the Python worker.
// `searchdeck connect` writes this directory, and `searchdeck disconnect` removes it.

import { sendWarmUpHints } from './warm_up.mjs';
import { delegate } from './delegation.mjs';
import {
  getBuiltInProviders,
  getHostVersion,
  getTrustedEnvironment,
  isSupportedVersion,
  readConfig,
  reportProblem,
} from './host_info.mjs';
import { ModelReporter } from './model_reporter.mjs';
import { Registrar } from './registrar.mjs';
import { PLUGIN_ID, ProviderPin } from './provider_pin.mjs';
import { Readiness } from './readiness.mjs';
import { mountRoutes } from './routes.mjs';
import { WorkerClient } from './worker_client.mjs';

export const name = PLUGIN_ID;

// Starting Python while DSH loads would slow DSH down.
const WORKER_START_DELAY_MS = 500;

export function apply(ctx) {
  ctx.inject(['web'], async (scope) => {
    const version = await getHostVersion(scope);
    if (
      !isSupportedVersion(version, readConfig()?.oldest_dsh) ||
      !ProviderPin.isSupported(scope.web)
    ) {
      reportProblem('unsupported', version ?? '');
      return;
    }
    // DSH preserves an error's code only if the error is an instance of its own class.
    const { WebError } = await scope.loader.import('@deepseek-ai/dsh-web');
    registerProviders(scope, WebError);
  });
}

function registerProviders(ctx, WebError) {
  const pins = ['search', 'fetch'].map(
    (kind) => new ProviderPin(ctx.web, kind, () => getBuiltInProviders(ctx)),
  );
  const getHostInfo = () => ({
    profile: ctx.get('profileContext')?.name ?? '',
    defaults: Object.fromEntries(pins.map((pin) => [pin.kind, pin.displacedProvider])),
    stock: Object.fromEntries(pins.map((pin) => [pin.kind, pin.builtInProvider])),
  });
  let routes;
  const worker = new WorkerClient({
    getEnvironment: () => getTrustedEnvironment(ctx),
    onStart() {
      worker.notify('host', getHostInfo());
      modelReporter.invalidate();
    },
    onReady(capabilities) {
      registrar.registerCommands(capabilities.commands);
      routes ??= mountRoutes(ctx, worker, capabilities.routes);
    },
  });
  const modelReporter = new ModelReporter(ctx, worker);
  const registrar = new Registrar(ctx, worker, WebError);
  const readiness = new Readiness(ctx, worker);

  async function forwardCall(pin, request, params, signal) {
    const response = await worker.call(pin.kind, params, signal);
    if (response.type === 'result') return response.result;
    if (response.type === 'error') throw new WebError(response.message, response.code);
    return delegate({ pin, worker, WebError }, response, request, signal);
  }

  const [searchPin, fetchPin] = pins;
  ctx.web.registerSearchProvider({
    id: PLUGIN_ID,
    available: () => !searchPin.isDelegating,
    ready: (...parameters) => readiness.check(searchPin, parameters),
    search: (request, signal) =>
      worker.runOnSameWorker(async () => {
        const conversation = modelReporter.getModelChoice();
        worker.start();
        await modelReporter.flush();
        const params = { query: request.query, max_results: request.maxResults, conversation };
        return forwardCall(searchPin, request, params, signal);
      }),
  });
  ctx.web.registerFetchProvider({
    id: PLUGIN_ID,
    available: () => !fetchPin.isDelegating,
    ready: (...parameters) => readiness.check(fetchPin, parameters),
    fetch: (request, signal) =>
      worker.runOnSameWorker(() => forwardCall(fetchPin, request, { url: request.url }, signal)),
  });

  function claimPins() {
    if (pins.filter((pin) => pin.claim()).length === 0) return;
    worker.notify('host', getHostInfo());
    readiness.invalidate();
  }

  ctx.effect(() => {
    claimPins();
    let startTimer;
    const removeReadyListener = ctx.get('appReady')?.onReady(() => {
      startTimer = setTimeout(() => worker.start(), WORKER_START_DELAY_MS).unref();
    });
    return () => {
      removeReadyListener?.();
      clearTimeout(startTimer);
      pins.forEach((pin) => pin.release());
      worker.stop();
      readiness.invalidate();
    };
  });
  ctx.on('loader/volatile-update', claimPins, { global: true });
  // Other plugins overwrite the pin without emitting an event.
  ctx.on('tools/pre-execute', (_execution, next) => {
    claimPins();
    return next();
  });
  sendWarmUpHints(ctx, worker);
  ctx.on('agent/status', ({ agent, status }) => {
    if (status === 'running') registrar.beginTurn();
    else worker.notify('turn_ended', { conversation: modelReporter.getModelChoice(agent) });
  });
}
