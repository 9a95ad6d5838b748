// The Python worker as a child process: JSON lines both ways, many calls at once.

import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { clearProblem, readConfig, reportProblem } from './host.mjs';

const DSH_HOME = fileURLToPath(new URL('..', import.meta.url));
const KEPT_ERROR_CHARACTERS = 2000;

const STEP_ASIDE = { type: 'hand_back' };
const ABORTED = { type: 'error', code: 'WEB_ABORTED', message: 'Searchdeck: The call was cancelled.' };
const crashed = (how) => ({
  type: 'error',
  code: 'WEB_PROVIDER_UNAVAILABLE',
  message: `Searchdeck: Its worker stopped during this call (${how}). Try again; it restarts by itself.`,
});

export class Worker {
  #environment;
  #onStart;
  #onReady;
  #child;
  #stopped = false;
  #lastId = 0;
  #waiting = new Map();

  constructor({ environment, onStart, onReady }) {
    this.#onReady = onReady;
    this.#environment = environment;
    this.#onStart = onStart;
  }

  get isRunning() {
    return this.#child !== undefined;
  }

  /** Resolves to a `result`, `error` or `hand_back` message, and never rejects. */
  call(method, params, signal) {
    if (signal?.aborted) return Promise.resolve(ABORTED);
    this.start();
    if (!this.#child) return Promise.resolve(STEP_ASIDE);
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      const abort = () => {
        this.#write({ id, method: 'cancel' });
        this.#settle(id, ABORTED);
      };
      signal?.addEventListener('abort', abort, { once: true });
      this.#waiting.set(id, (reply) => {
        signal?.removeEventListener('abort', abort);
        resolve(reply);
      });
      this.#child.stdout.ref();
      this.#write({ id, method, params });
    });
  }

  notify(method, params) {
    this.#write({ method, params });
  }

  start() {
    if (this.#child || this.#stopped) return;
    // Read each time, so that connecting again mends a running DSH.
    const config = readConfig();
    if (!config) return;
    try {
      const options = { cwd: DSH_HOME, env: this.#environment(), windowsHide: true };
      this.#attach(spawn(config.python, config.arguments, options));
    } catch (error) {
      this.#child = undefined;
      reportProblem('worker_failed', error.message);
    }
  }

  /** The worker exits at the end of its input. */
  stop() {
    this.#stopped = true;
    this.#child?.stdin.end();
  }

  #attach(child) {
    let ready = false;
    let complaints = '';
    const ended = (how) => {
      if (this.#child !== child) return;
      this.#child = undefined;
      // Never having been ready means uninstalled or broken.
      if (!ready && !this.#stopped) {
        reportProblem('worker_failed', complaints.trim().split('\n').at(-1) || how);
      }
      for (const id of [...this.#waiting.keys()]) this.#settle(id, ready ? crashed(how) : STEP_ASIDE);
    };
    child.on('error', (error) => ended(error.message));
    child.on('close', (status, signal) => ended(signal ?? `exit status ${status}`));
    child.unref();
    for (const pipe of [child.stdin, child.stdout, child.stderr]) {
      // An unhandled EPIPE would end DSH, and a referenced pipe would keep it from exiting.
      pipe.on('error', () => {});
      pipe.unref();
    }
    child.stderr.setEncoding('utf8').on('data', (text) => {
      complaints = (complaints + text).slice(-KEPT_ERROR_CHARACTERS);
    });
    onMessages(child.stdout, (message) => {
      if (message.type === 'ready') {
        ready = true;
        clearProblem();
        this.#onReady(message);
      } else {
        this.#settle(message.id, message);
      }
    });
    this.#child = child;
    this.#onStart();
  }

  #settle(id, reply) {
    this.#waiting.get(id)?.(reply);
    this.#waiting.delete(id);
    if (this.#waiting.size === 0) this.#child?.stdout.unref();
  }

  #write(message) {
    this.#child?.stdin.write(`${JSON.stringify(message)}\n`);
  }
}

// Not `readline`, which also splits at U+2028.
function onMessages(stream, receive) {
  let unfinished = '';
  stream.setEncoding('utf8').on('data', (text) => {
    const lines = text.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) {
      try {
        receive(JSON.parse(line));
      } catch {
        // Something else in Python wrote to standard output.
      }
    }
  });
}
