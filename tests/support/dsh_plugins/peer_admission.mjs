// Emulates DSH 0.2.3's web server, which admits a request and passes its peer to the handler.
// The request's `x-principal` header sets the principal: `owner`, `guest`, or `none` for no peer.

export const name = 'peer_admission';
export const inject = ['webServer'];

export function apply(ctx) {
  const prototype = Object.getPrototypeOf(ctx.webServer);
  const { register } = prototype;
  prototype.register = function (route) {
    function handler(request, response) {
      const kind = request.headers['x-principal'];
      if (!kind && route.auth === 'required') return response.writeHead(401).end();
      return route.handler(
        request,
        response,
        kind === 'none' ? undefined : { principal: { kind } },
      );
    }
    return register.call(this, { ...route, handler });
  };
  ctx.provide('connection', {});
}
