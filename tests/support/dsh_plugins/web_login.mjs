// Lets a test sign in to DSH's web server, as the browser interface would.

export const name = 'web_login';
export const inject = ['tools', 'webServer', 'connection'];

export function apply(ctx) {
  ctx.webServer.register({
    kind: 'exact',
    path: '/',
    handler(request, response) {
      if (ctx.connection.authorizeIndex(request, response)) response.end();
    },
  });
  ctx.tools.register({
    name,
    description: 'Return the sign-in URL.',
    parameters: { type: 'object', properties: {} },
    output: { schema: { type: 'string' }, render: (_arguments, text) => [{ type: 'text', text }] },
    execute: async ({ origin }) => ctx.connection.authenticatedUrl(origin),
  });
}
