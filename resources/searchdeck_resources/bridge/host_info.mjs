// Inspects the DSH that loaded the bridge, and reads worker.json and writes problem.json.

import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';

const CONFIG_FILE = new URL('./worker.json', import.meta.url);
const PROBLEM_FILE = new URL('./problem.json', import.meta.url);

/** Returns `action()`, or undefined if it throws. An uncaught error in a plugin can crash DSH. */
export function ignoreErrors(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export const readConfig = () => ignoreErrors(() => JSON.parse(readFileSync(CONFIG_FILE, 'utf8')));

/** Disconnect deletes these modules too, while a running DSH keeps them loaded. */
export const isDisconnected = () => ![CONFIG_FILE, new URL(import.meta.url)].some(existsSync);

/** Records why the bridge is inactive, for the GUI. DSH discards a plugin's console output. */
export function reportProblem(cause, detail) {
  ignoreErrors(() => writeFileSync(PROBLEM_FILE, JSON.stringify({ cause, detail })));
}

export function clearProblem() {
  ignoreErrors(() => rmSync(PROBLEM_FILE, { force: true }));
}

export async function getHostVersion(ctx) {
  try {
    return (await ctx.loader.import('@deepseek-ai/dsh-app-boot')).getDshRuntimeVersion();
  } catch {
    return undefined;
  }
}

/** Returns whether `version` is at least `oldest`. Feature detection covers an unknown one. */
export function isSupportedVersion(version, oldest) {
  if (version === undefined || oldest === undefined) return true;
  // "z" ranks a release above its own pre-releases.
  const toSortKey = (text) => (text.includes('-') ? text : `${text}-z`);
  return (
    toSortKey(version.split('+')[0]).localeCompare(toSortKey(oldest), 'en', { numeric: true }) >= 0
  );
}

/** Returns DSH's built-in providers, which vary by version, ignoring the user's configuration. */
export function getBuiltInProviders(ctx) {
  return ignoreErrors(() => {
    const { base } = ctx
      .get('settings')
      .describe()
      .find(({ ns }) => ns.split(':').at(-1) === 'web');
    return { search: base.searchProvider ?? null, fetch: base.fetchProvider ?? null };
  });
}

/** Returns the environment without the project's .env, which could redirect an API key. */
export function getTrustedEnvironment(ctx) {
  const launch = ctx.get('launchEnvironment');
  const entries = Object.keys(process.env)
    .map((name) => [name, launch?.getFrom(name, ['process', 'user-env'])?.value])
    .filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries);
}
