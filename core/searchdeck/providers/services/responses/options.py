"""The options that select one of DSH's models for search, and its resolved `Endpoint`."""

from typing import Annotated, Literal, override
from urllib.parse import parse_qsl, urlsplit

from msgspec.structs import asdict, replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.providers.dsh_environment import (
    DshEnvironment,
    Model,
    ModelCatalog,
    ModelChoice,
    ModelProvider,
)
from searchdeck.providers.options import CallOptions, Timeout
from searchdeck.settings.fields import DynamicChoices, define_setting
from searchdeck.text import parse_web_url

_MIN_SECRET_LENGTH = 6


def _get_provider_choices(options: Options, environment: DshEnvironment) -> dict[str, str] | None:
    if options.mode != "custom":
        return None
    catalog = environment.catalog or ModelCatalog()
    preferred_ids = [
        choice.provider for choice in (catalog.conversation, catalog.default) if choice
    ]
    return _sort_preferred_first(
        {entry.id: entry.name for entry in catalog.providers}, preferred_ids
    )


def _get_model_choices(options: Options, environment: DshEnvironment) -> dict[str, str] | None:
    if options.mode != "custom":
        return None
    catalog = environment.catalog or ModelCatalog()
    provider = catalog.find_provider(options.model_provider)
    preferred_ids = [choice.model for choice in (catalog.conversation, catalog.default) if choice]
    return (
        _sort_preferred_first({entry.id: entry.name for entry in provider.models}, preferred_ids)
        if provider
        else {}
    )


def _get_effort_choices(options: Options, environment: DshEnvironment) -> dict[str, str] | None:
    provider = (
        environment.catalog.find_provider(options.model_provider) if environment.catalog else None
    )
    model = _find_model(provider, options.model) if provider else None
    if options.mode != "custom" or not (model and model.efforts):
        return None
    return {"": _("Model default")} | {level: level for level in model.efforts}


def _sort_preferred_first(names: dict[str, str], preferred_ids: list[str]) -> dict[str, str]:
    return {id: names[id] for id in (*preferred_ids, *names) if id in names}


class Options(CallOptions, frozen=True):
    """This provider's settings."""

    timeout_seconds: Timeout = 120
    mode: Annotated[
        Literal["current", "custom"],
        define_setting(
            N_("Search with"),
            N_("The model's provider must support the Responses API with web search."),
            advanced=False,
            labels=(N_("The conversation's model"), N_("A specific model")),
        ),
    ] = "current"
    model_provider: Annotated[
        str,
        define_setting(
            N_("Provider"),
            N_("As configured in DSH."),
            advanced=False,
            dynamic_choices=DynamicChoices(_get_provider_choices),
        ),
    ] = ""
    model: Annotated[
        str,
        define_setting(
            N_("Model"),
            "",
            advanced=False,
            dynamic_choices=DynamicChoices(_get_model_choices, depends_on="model_provider"),
        ),
    ] = ""
    reasoning_effort: Annotated[
        str,
        define_setting(
            N_("Reasoning effort"),
            "",
            advanced=False,
            dynamic_choices=DynamicChoices(_get_effort_choices, depends_on="model"),
        ),
    ] = ""
    search_tool: Annotated[
        Literal["web_search", "web_search_preview"],
        define_setting(N_("Search tool"), N_("Some endpoints accept only the older preview name.")),
    ] = "web_search"

    @override
    def find_config_error(self, environment: DshEnvironment) -> CallFailure | None:
        if environment.catalog is None:
            return _build_setting_failure(
                _("Start DSH once"), _("Connect, then start DeepSeek Harness once.")
            )
        if not environment.catalog.providers:
            return _build_setting_failure(
                _("No model provider in DSH"), _("Add one on DSH's Models page.")
            )
        try:
            if self.mode == "custom":
                self._resolve_model(environment.catalog)
        except CallFailure as failure:
            return failure
        return None

    @override
    def get_caption(self) -> str:
        return self.model if self.mode == "custom" else _("Follows the conversation")

    @override
    def resolve(self, environment: DshEnvironment) -> Endpoint:
        if failure := self.find_config_error(environment):
            raise failure
        provider, model, effort = self._resolve_model(environment.catalog or ModelCatalog())
        if provider.is_redacted:
            raise _build_setting_failure(
                _("{name} has headers or a query, which Searchdeck does not store").format(
                    name=provider.name
                ),
                _("Run a search in DeepSeek Harness."),
            )
        oauth_advice = _(
            "{name} has only an OAuth sign-in, which search cannot use. Add an API key in DSH."
        )
        needs_named_key = bool(provider.named_key)
        return Endpoint(
            **asdict(replace(self, model=model.id, reasoning_effort=effort)),
            url=build_responses_url(provider.address),
            headers=provider.headers,
            keys=(provider.named_key,) if provider.named_key else provider.usual_keys,
            key_is_optional=provider.may_go_without_key and not needs_named_key,
            advice=(
                oauth_advice
                if provider.has_oauth and not needs_named_key
                else _("Set the key of {name} in DSH.")
            ).format(name=provider.name),
        )

    def _resolve_model(self, catalog: ModelCatalog) -> tuple[ModelProvider, Model, str]:
        choice: ModelChoice | None = ModelChoice(
            provider=self.model_provider, model=self.model, effort=self.reasoning_effort
        )
        if self.mode == "current":
            choice = catalog.conversation or catalog.default
        advice = _("Select a model for “Harness model” in Searchdeck.")
        if not (choice and choice.provider and choice.model):
            raise _build_setting_failure(_("No model selected"), advice)
        if (provider := catalog.find_provider(choice.provider)) is None:
            detail = (
                _("{name} no longer exists in DSH")
                if self.mode == "custom"
                else _("{name} has no Responses API")
            )
            raise _build_setting_failure(detail.format(name=choice.provider), advice)
        if (model := _find_model(provider, choice.model)) is None:
            raise _build_setting_failure(
                _("{name} no longer exists in DSH").format(name=choice.model), advice
            )
        if choice.effort and choice.effort not in model.efforts and self.mode == "custom":
            raise _build_setting_failure(
                _("{name} does not support this reasoning effort").format(name=model.id), advice
            )
        effort = model.efforts.get(choice.effort or "", "")
        # OpenAI refuses to search at its minimal effort.
        return provider, model, "low" if effort == "minimal" else effort


class Endpoint(Options, frozen=True, kw_only=True):
    """The options for one call, with the URL, headers and key names that DSH gave."""

    url: str
    headers: tuple[tuple[str, str], ...]
    keys: tuple[str, ...]
    key_is_optional: bool
    advice: str

    @override
    def __repr__(self) -> str:
        return f"Endpoint(model={self.model!r})"

    @property
    @override
    def effective_base_url(self) -> str:
        return self.url

    @property
    @override
    def key_variables(self) -> tuple[str, ...]:
        return self.keys

    @property
    @override
    def needs_key(self) -> bool:
        return bool(self.keys) or not self.key_is_optional

    @property
    @override
    def secrets(self) -> tuple[str, ...]:
        values = (value for _name, value in (*self.headers, *parse_qsl(urlsplit(self.url).query)))
        # In "Bearer abc", the secret is the last word.
        last_tokens = (value.split()[-1] for value in values if value.strip())
        return tuple(token for token in last_tokens if len(token) >= _MIN_SECRET_LENGTH)

    @override
    def get_missing_key_failure(self) -> CallFailure | None:
        if self.key_is_optional:
            return None
        unset = _("{name} is not set").format(name=", ".join(self.keys)) if self.keys else ""
        return CallFailure(Cause.MISSING_KEY, unset, next_step=self.advice)


def build_responses_url(base_url: str) -> str:
    url = parse_web_url(base_url)
    if url is None or "@" in urlsplit(url).netloc:
        raise _build_setting_failure(
            _("the base URL in DSH is not a plain http(s) URL"),
            _("Fix the provider's base URL in DSH."),
        )
    parts = urlsplit(url)
    root = parts.path.rstrip("/").removesuffix("/responses").removesuffix("/chat/completions")
    return parts._replace(path=f"{root}/responses", fragment="").geturl()


def _find_model(provider: ModelProvider, model_id: str) -> Model | None:
    return next((entry for entry in provider.models if entry.id == model_id), None)


def _build_setting_failure(detail: str, next_step: str) -> CallFailure:
    return CallFailure(Cause.WRONG_SETTING, detail, next_step=next_step)
