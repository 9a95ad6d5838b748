// Notifies the worker of a web call while the model streams it, so that it can preconnect.

const KIND_BY_TOOL_NAME = new Map([
  ['web_search', 'search'],
  ['web_fetch', 'fetch'],
]);

export function sendWarmUpHints(ctx, worker) {
  let call;
  ctx.on('agent/assistant-stream', (event) => {
    const chunk = event?.frame?.chunk;
    if (chunk?.type !== 'tool-call-delta') return;
    if (KIND_BY_TOOL_NAME.has(chunk.name) && chunk.id !== call?.id) {
      call = {
        id: chunk.id,
        kind: KIND_BY_TOOL_NAME.get(chunk.name),
        quoteCount: 0,
        queryCount: 0,
      };
      worker.notify('coming', { kind: call.kind });
    }
    if (call?.kind !== 'search' || chunk.id !== call.id) return;
    call.quoteCount += String(chunk.argumentsDelta ?? '').match(/(?<!\\)"/g)?.length ?? 0;
    // The first two quotes enclose the key "queries".
    while (call.quoteCount > 2 + 2 * call.queryCount) {
      worker.notify('coming', { kind: call.kind, queries: ++call.queryCount });
    }
  });
}
