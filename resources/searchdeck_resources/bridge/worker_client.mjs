// Runs the Python worker as a child process, and multiplexes calls over JSON lines.

import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { clearProblem, isDisconnected, readConfig, reportProblem } from './host_info.mjs';
import { Watchdog } from './worker_watchdog.mjs';

const DSH_HOME = fileURLToPath(new URL('..', import.meta.url));
const MAX_STDERR_CHARACTERS = 2000;

const DELEGATE_RESPONSE = { type: 'hand_back' };
const ABORTED_RESPONSE = {
  type: 'error',
  code: 'WEB_ABORTED',
  message: 'Searchdeck: The call was cancelled.',
};
const buildCrashResponse = (reason) => ({
  type: 'error',
  code: 'WEB_PROVIDER_ERROR',
  message: `Searchdeck: Its worker stopped during this call (${reason}). Try again; it restarts by itself.`,
});

export class WorkerClient {
  #getEnvironment;
  #onStart;
  #onReady;
  #child;
  #watchdog;
  #fallbackResponse = DELEGATE_RESPONSE;
  #isStopped = false;
  #isReplaced = false;
  #restartBlockCount = 0;
  #lastId = 0;
  #pendingCalls = new Map();

  constructor({ getEnvironment, onStart, onReady }) {
    this.#onReady = onReady;
    this.#getEnvironment = getEnvironment;
    this.#onStart = onStart;
  }

  get isRunning() {
    return this.#child !== undefined;
  }

  /** Resolves to a `result`, `error` or `hand_back` message, and never rejects. */
  call(method, params, signal) {
    if (signal?.aborted) return Promise.resolve(ABORTED_RESPONSE);
    this.start();
    if (!this.#child) return Promise.resolve(this.#fallbackResponse);
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      const abort = () => {
        this.#sendRequest({ id, method: 'cancel' });
        this.#resolveCall(id, ABORTED_RESPONSE);
      };
      signal?.addEventListener('abort', abort, { once: true });
      this.#pendingCalls.set(id, (response) => {
        signal?.removeEventListener('abort', abort);
        resolve(response);
      });
      this.#child.stdout.ref();
      this.#sendRequest({ id, method, params });
    });
  }

  /** Runs `action`, and defers a restart until it ends, so that its messages reach one process. */
  async runOnSameWorker(action) {
    this.#restartBlockCount++;
    try {
      return await action();
    } finally {
      this.#restartBlockCount--;
      this.#restartIfIdle();
    }
  }

  notify(method, params) {
    this.#write({ method, params });
  }

  start() {
    if (this.#child || this.#isStopped) return;
    try {
      // The file is read at each start, so that Connect repairs a running DSH.
      const config = readConfig();
      if (!config) throw new Error('its worker.json is missing or damaged');
      const options = { cwd: DSH_HOME, env: this.#getEnvironment(), windowsHide: true };
      this.#attach(spawn(config.python, config.arguments, options));
    } catch (error) {
      this.#child = undefined;
      this.#handleStartFailure(error.message);
    }
  }

  /** The worker exits at the end of its input. */
  stop() {
    this.#isStopped = true;
    this.#child?.stdin.end();
  }

  #restartIfIdle() {
    if (!this.#isReplaced || !this.#child) return;
    if (this.#pendingCalls.size > 0 || this.#restartBlockCount > 0) return;
    this.#watchdog.stop();
    this.#child.stdin.end();
    this.#child = undefined;
    this.start();
  }

  #handleStartFailure(reason) {
    this.#fallbackResponse = DELEGATE_RESPONSE;
    if (this.#isStopped || isDisconnected()) return;
    reportProblem('worker_failed', reason);
    const excuse = `Searchdeck could not start (${reason}). To fix it, run: searchdeck connect.`;
    this.#fallbackResponse = { ...DELEGATE_RESPONSE, excuse };
  }

  #attach(child) {
    this.#isReplaced = false;
    let isReady = false;
    let stderrTail = '';
    const handleExit = (reason) => {
      if (this.#child !== child) return;
      this.#child = undefined;
      this.#watchdog.stop();
      // A worker that exits before its `ready` message is uninstalled or broken.
      if (!isReady) this.#handleStartFailure(stderrTail.trim().split('\n').at(-1) || reason);
      const response = isReady ? buildCrashResponse(reason) : this.#fallbackResponse;
      for (const id of [...this.#pendingCalls.keys()]) this.#resolveCall(id, response);
    };
    this.#watchdog = new Watchdog({
      isBusy: () => this.#pendingCalls.size > 0,
      ping: () => this.#sendRequest({ id: ++this.#lastId, method: 'ping' }),
      onFrozen() {
        handleExit('it stopped answering');
        child.kill('SIGKILL');
      },
    });
    child.on('error', (error) => handleExit(error.message));
    child.on('close', (status, signal) => handleExit(signal ?? `exit status ${status}`));
    child.unref();
    for (const pipe of [child.stdin, child.stdout, child.stderr]) {
      // An unhandled EPIPE would crash DSH, and a referenced pipe would keep it from exiting.
      pipe.on('error', () => {});
      pipe.unref();
    }
    child.stderr.setEncoding('utf8').on('data', (text) => {
      stderrTail = (stderrTail + text).slice(-MAX_STDERR_CHARACTERS);
    });
    readMessages(child.stdout, (message) => {
      if (this.#child !== child) return;
      isReady ||= message.type === 'ready';
      if (isReady) this.#watchdog.recordResponse();
      if (message.type === 'ready') {
        this.#fallbackResponse = DELEGATE_RESPONSE;
        clearProblem();
        this.#onReady(message);
      } else if (message.type === 'replaced') {
        this.#isReplaced = true;
      } else {
        this.#resolveCall(message.id, message);
      }
      this.#restartIfIdle();
    });
    this.#child = child;
    this.#onStart();
  }

  #resolveCall(id, response) {
    this.#pendingCalls.get(id)?.(response);
    this.#pendingCalls.delete(id);
    if (this.#pendingCalls.size === 0) this.#child?.stdout.unref();
  }

  #sendRequest(message) {
    this.#write(message);
    this.#watchdog.expectResponse();
  }

  #write(message) {
    this.#child?.stdin.write(`${JSON.stringify(message)}\n`);
  }
}

// Not `readline`, which also splits at U+2028.
function readMessages(stream, onMessage) {
  let partialLine = '';
  stream.setEncoding('utf8').on('data', (text) => {
    const lines = text.split('\n');
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop();
    for (const line of lines) {
      try {
        onMessage(JSON.parse(line));
      } catch {
        // Something else in Python wrote to standard output.
      }
    }
  });
}
