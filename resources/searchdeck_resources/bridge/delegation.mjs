// Delegates a call to DSH's own provider, and reports the outcome to the worker.

const MISSING_PROVIDER_CODES = [
  'WEB_PROVIDER_CONFIGURED_MISSING',
  'WEB_PROVIDER_CONFIGURED_UNAVAILABLE',
];
// Enough to detect an empty page, and below the worker's line limit even when fully escaped.
const MAX_REPORTED_CHARACTERS = 1_000_000;

/** Resolves to the result of `request`. `delegation` is the worker's `hand_back` message. */
export async function delegate({ pin, worker, WebError }, delegation, request, signal) {
  // `seconds` is set if the route has more providers. The worker then decides whether to fail over.
  const canFailOver = delegation.seconds !== undefined;
  const timeoutSignal =
    canFailOver && AbortSignal.timeout(Math.max(Math.round(delegation.seconds * 1000), 1));
  const callSignal = timeoutSignal
    ? AbortSignal.any([signal, timeoutSignal].filter(Boolean))
    : signal;
  let result, error;
  try {
    result = await pin.delegate(request, callSignal, delegation.to);
  } catch (thrown) {
    error = thrown;
  }

  const report = {
    instead_of: delegation.instead_of,
    outcome: signal?.aborted ? 'cancelled' : result ? 'ok' : 'unknown',
    complaint: String(error?.message ?? '').slice(0, 1000),
  };
  if (canFailOver && !signal?.aborted) {
    const params = { ...report, page: describePage(result) };
    const response = await worker.call('handed_back', params, signal);
    if (response.result) return response.result;
    if (!result && response.type === 'error') throw new WebError(response.message, response.code);
  } else {
    worker.notify('handed_back', report);
  }

  if (result) return prependNotice(result, formatNotice(delegation, pin.kind));
  if (delegation.if_absent && MISSING_PROVIDER_CODES.includes(error?.code)) {
    throw new WebError(delegation.if_absent.message, delegation.if_absent.code);
  }
  if (delegation.recode?.[error?.code])
    throw new WebError(error.message, delegation.recode[error.code]);
  if (!delegation.excuse || signal?.aborted) throw error;
  const message = `${delegation.excuse} DeepSeek Harness's own ${pin.kind} failed: ${error?.message}`;
  throw new WebError(message, error?.code ?? 'WEB_PROVIDER_ERROR');
}

function describePage(result) {
  return {
    status: result?.statusCode,
    content: String(result?.body?.content ?? '').slice(0, MAX_REPORTED_CHARACTERS),
    is_html: result?.body?.kind === 'html',
  };
}

function formatNotice(delegation, kind) {
  if (!delegation.excuse) return delegation.notice;
  return `DeepSeek Harness's own ${kind} answered, because ${delegation.excuse}`;
}

function prependNotice(result, notice) {
  if (!notice) return result;
  const prepend = (text) => [notice, text].filter(Boolean).join('\n\n');
  return result.body
    ? { ...result, body: { ...result.body, content: prepend(result.body.content) } }
    : { ...result, content: prepend(result.content) };
}
