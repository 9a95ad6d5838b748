"""Runs one turn of a real coding agent, in the test's home directory and with a scripted model."""

import json
import os
import signal
import subprocess
from contextlib import suppress

from tests.support.fakes.scripted_model import ScriptedModel
from tests.support.npm import ensure_installed

_PROMPT = "Go on."
_TIMEOUT_SECONDS = 300
# The agent inherits only these variables, so it cannot use the developer's accounts.
_INHERITED_VARIABLES = (
    "HOME",
    "PATH",
    "HTTPS_PROXY",
    "BRAVE_API_KEY",
    "DBUS_SESSION_BUS_ADDRESS",
    "PYTHON_KEYRING_BACKEND",
)


def _build_codex_command(url, _project, model="gpt-5.5"):
    settings = {
        "model_provider": "scripted",
        "model_providers.scripted": f'{{name = "scripted", base_url = "{url}/v1"}}',
        "analytics.enabled": "false",
        # Codex waits one second for tools by default, and Python can take longer to start on a busy
        # machine.
        "mcp_optional_startup_grace_ms": "25000",
    }
    options = [f"--config={name}={value}" for name, value in settings.items()]
    return ["codex", "exec", "--skip-git-repo-check", f"--model={model}", *options, _PROMPT], {}


def _build_claude_code_command(url, _project):
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "unused"}
    variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ENABLE_TOOL_SEARCH": "true"}
    return ["claude", "-p", _PROMPT], variables


def _build_opencode_command(url, _project):
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"model": {}}}
    provider["options"] = {"baseURL": f"{url}/v1", "apiKey": "unused"}
    variables = {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"scripted": provider}})}
    variables |= dict.fromkeys(
        ["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE"], "1"
    )
    # Without it, opencode offers its built-in search only to models of its own service.
    variables["OPENCODE_ENABLE_EXA"] = "1"
    return ["opencode", "run", "--model=scripted/model", "--title=Test", _PROMPT], variables


def _build_gemini_command(url, project):
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    settings["privacy"] = {"usageStatisticsEnabled": False}
    (project / ".gemini").mkdir(exist_ok=True)
    (project / ".gemini/settings.json").write_text(json.dumps(settings))
    variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "unused"}
    variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return ["gemini", "--model=gemini-2.5-pro", "-p", _PROMPT], variables


def _build_qwen_command(url, _project):
    variables = {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "unused",
        "OPENAI_MODEL": "model",
    }
    variables["QWEN_USAGE_STATISTICS_ENABLED"] = "false"
    # Its built-in search, which settings must enable, needs an HTTPS backend. None is ever called.
    variables["WEB_SEARCH_BASE_URL"] = url.replace("http:", "https:")
    variables |= {"WEB_SEARCH_ALLOWED_HOSTS": "127.0.0.1", "WEB_SEARCH_API_KEY": "unused"}
    return ["qwen", "--auth-type=openai", "-p", _PROMPT], variables


_COMMAND_BUILDERS = {
    "codex": _build_codex_command,
    "claude-code": _build_claude_code_command,
    "opencode": _build_opencode_command,
    "gemini": _build_gemini_command,
    "qwen": _build_qwen_command,
}
_TOOLS = ("web_search", "web_fetch")
_APPROVAL_FLAGS = {
    "claude-code": ["--allowedTools=mcp__searchdeck"],
    # With -p, Gemini CLI disables its built-in web_fetch and every other tool with that name.
    "gemini": [
        *(f"--allowed-tools=mcp_searchdeck_{tool}" for tool in _TOOLS),
        "--allowed-tools=web_fetch",
    ],
    "qwen": [f"--allowed-tools=mcp__searchdeck__{tool}" for tool in _TOOLS],
}


def run_agent_turn(agent_id, project, steps, **options):
    """Run the tool calls in `steps` in one turn, and return the result text that the model received
    for each.
    """
    model, output = run_agent(
        agent_id, project, steps, _APPROVAL_FLAGS.get(agent_id, ()), **options
    )
    assert len(model.results) == len(steps), output
    return model.results


def run_agent(agent_id, project, steps, flags=(), **options):
    """Run one turn with the command-line `flags`, and return the model and the agent's output.

    Without `flags`, only the agent's own settings can approve a tool.
    """
    with ScriptedModel(steps) as model:
        (program, *arguments), variables = _COMMAND_BUILDERS[agent_id](
            model.url, project, **options
        )
        environment = {
            name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ
        }
        environment |= variables | {"NO_PROXY": "127.0.0.1,localhost"}
        environment["HTTP_PROXY"] = environment["HTTPS_PROXY"]
        with subprocess.Popen(
            [ensure_installed(program), *arguments, *flags],
            cwd=project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        ) as agent:
            try:
                output = agent.communicate(timeout=_TIMEOUT_SECONDS)[0]
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(agent.pid, signal.SIGKILL)
    return model, output.decode(errors="replace")
