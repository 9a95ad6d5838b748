// Mounts the worker's Web API on DSH's own web server, behind DSH's own admission check.

import { orNothing } from './host.mjs';
import { Registry } from './registry.mjs';

const MAX_BODY_CHARACTERS = 100_000;

export function mountRoutes(ctx, worker, { paths, unless }) {
  // The server itself checks nobody, so without `connection` nothing is mounted.
  return ctx.inject(['webServer', 'connection'], (scope) => {
    const mounted = new Registry();
    const isOwner = ({ options, disabled }) => !disabled && options.name?.includes(unless);
    const match = () =>
      mounted.match([...scope.loader.entries()].some(isOwner) ? [] : paths, (path) =>
        scope.webServer.register({
          kind: 'exact',
          path,
          handler: (request, response) => serve(scope, worker, path, request, response),
        }),
      );
    scope.effect(() => {
      match();
      return () => mounted.match([]);
    });
    // The plugin that these paths belong to may be added while DSH runs.
    scope.on('internal/plugin', () => orNothing(match), { global: true });
  });
}

async function serve(scope, worker, path, request, response) {
  const { status, body } = await answer(scope, worker, path, request).catch(() => refusal(400));
  response.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store' });
  response.end(JSON.stringify(body));
}

async function answer(scope, worker, path, request) {
  const rejection = scope.connection.requestRejection(request);
  if (rejection) return refusal(rejection);
  let body = '';
  for await (const text of request.setEncoding('utf8')) {
    if (body.length <= MAX_BODY_CHARACTERS) body += text;
  }
  if (body.length > MAX_BODY_CHARACTERS) return refusal(413);
  const reply = await worker.call('web_api', { method: request.method, path, body });
  return reply.result ?? refusal(503, reply.message);
}

const refusal = (status, error = `HTTP ${status}`) => ({ status, body: { ok: false, error } });
