// Facts about the DSH that loaded the bridge, and the bridge's own two files.

import { readFileSync, rmSync, writeFileSync } from 'node:fs';

const CONFIG_FILE = new URL('./worker.json', import.meta.url);
const PROBLEM_FILE = new URL('./problem.json', import.meta.url);

// An error that escapes a plugin can end the whole host.
export function orNothing(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export const readConfig = () => orNothing(() => JSON.parse(readFileSync(CONFIG_FILE, 'utf8')));

/** Tell the window why the bridge stepped aside. DSH keeps no plugin's console output. */
export function reportProblem(cause, detail) {
  orNothing(() => writeFileSync(PROBLEM_FILE, JSON.stringify({ cause, detail })));
}

export function clearProblem() {
  orNothing(() => rmSync(PROBLEM_FILE, { force: true }));
}

export async function hostVersion(ctx) {
  try {
    return (await ctx.loader.import('@deepseek-ai/dsh-app-boot')).getDshRuntimeVersion();
  } catch {
    return undefined;
  }
}

/** A host that does not say its version is judged by what it offers. */
export function isSupported(version, oldest) {
  if (version === undefined) return true;
  // "z" ranks a release above its own pre-releases.
  const ranked = (text) => (text.includes('-') ? text : `${text}-z`);
  return ranked(version.split('+')[0]).localeCompare(ranked(oldest), 'en', { numeric: true }) >= 0;
}

/** The environment without the project's .env, which a cloned repository could use to steer a key. */
export function homeVariables(ctx) {
  const launch = ctx.get('launchEnvironment');
  const entries = Object.keys(process.env)
    .map((name) => [name, launch?.getFrom(name, ['process', 'user-env'])?.value])
    .filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries);
}
