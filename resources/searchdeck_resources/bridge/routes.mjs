// Mounts the worker's Web API on DSH's own web server, behind DSH's own admission check.

import { ignoreErrors } from './host_info.mjs';
import { RegistrationSet } from './registration_set.mjs';

const MAX_BODY_CHARACTERS = 100_000;

export function mountRoutes(ctx, worker, { paths, unless }) {
  // An older server authenticates no request, so without `connection` nothing is mounted.
  return ctx.inject(['webServer', 'connection'], (scope) => {
    const mounted = new RegistrationSet();
    const isOwningPlugin = ({ options, disabled }) => !disabled && options.name?.includes(unless);
    const syncRoutes = () =>
      mounted.sync([...scope.loader.entries()].some(isOwningPlugin) ? [] : paths, (path) =>
        scope.webServer.register({
          kind: 'exact',
          path,
          auth: 'required',
          handler: (request, response, peer) =>
            handleRequest(scope, worker, path, request, response, peer),
        }),
      );
    scope.effect(() => {
      syncRoutes();
      return () => mounted.sync([]);
    });
    // The plugin that these paths belong to may be added while DSH runs.
    scope.on('internal/plugin', () => ignoreErrors(syncRoutes), { global: true });
  });
}

async function handleRequest(scope, worker, path, request, response, peer) {
  const { status, body } = await buildResponse(scope, worker, path, request, peer).catch(() =>
    buildErrorResponse(400),
  );
  response.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store' });
  response.end(JSON.stringify(body));
}

/** Returns the HTTP status that rejects `request`, or undefined if it may change settings. */
function getRejectionStatus(connection, request, peer) {
  if (connection.requestRejection) return connection.requestRejection(request);
  // From DSH 0.2.3 the server admits the request first, and an admitted `peer` may be a guest.
  return peer?.principal?.kind === 'owner' ? undefined : 403;
}

async function buildResponse(scope, worker, path, request, peer) {
  const rejection = getRejectionStatus(scope.connection, request, peer);
  if (rejection) return buildErrorResponse(rejection);
  let body = '';
  for await (const text of request.setEncoding('utf8')) {
    if (body.length <= MAX_BODY_CHARACTERS) body += text;
  }
  if (body.length > MAX_BODY_CHARACTERS) return buildErrorResponse(413);
  const workerResponse = await worker.call('web_api', { method: request.method, path, body });
  return workerResponse.result ?? buildErrorResponse(503, workerResponse.message);
}

const buildErrorResponse = (status, error = `HTTP ${status}`) => ({
  status,
  body: { ok: false, error },
});
