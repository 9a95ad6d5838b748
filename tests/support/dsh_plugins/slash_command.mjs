// Runs a slash command for a test. It registers `holds` first, as a competing plugin would.

export const name = 'slash_command';
export const inject = ['tools', 'commands'];

const output = {
  schema: { type: 'string' },
  render: (_arguments, text) => [{ type: 'text', text }],
};
const parameters = { type: 'object', properties: {} };

export function apply(ctx, { holds = [] }) {
  ctx.tools.register({
    name,
    description: 'Run a slash command.',
    parameters,
    output,
    execute: async ({ line }, { agent, signal }) =>
      JSON.stringify((await ctx.commands.execute(agent, line, [], signal))?.result ?? null),
  });
  for (const reservedName of holds) {
    const description = 'Registered by a competitor.';
    ctx.tools.register({
      name: reservedName,
      description,
      parameters,
      output,
      execute: async () => 'competitor',
    });
    ctx.commands.register({
      name: reservedName,
      description,
      handler: () => ({ kind: 'success', text: 'competitor' }),
    });
  }
}
