"""External inputs to provider options: environment variables and DSH's model catalog."""

from collections.abc import Callable
from typing import override

from msgspec import Struct
from msgspec.structs import replace


class ModelChoice(Struct, frozen=True):
    """A selected model provider, model and reasoning effort."""

    provider: str
    model: str
    effort: str | None = None


class Model(Struct, frozen=True):
    """A model that is configured in DSH."""

    id: str
    name: str
    efforts: dict[str, str] = {}
    """Maps DSH's name for each effort level to the value that the endpoint accepts."""


class ModelProvider(Struct, frozen=True):
    """A model provider that is configured in DSH."""

    id: str
    name: str
    address: str
    models: tuple[Model, ...]
    named_key: str | None = None
    usual_keys: tuple[str, ...] = ()
    may_go_without_key: bool = True
    has_oauth: bool = False
    headers: tuple[tuple[str, str], ...] = ()
    is_redacted: bool = False

    @override
    def __repr__(self) -> str:
        return f"ModelProvider(id={self.id!r})"

    def redact(self) -> ModelProvider:
        """Return a copy that is safe to store, without the headers, URL query or password, which
        could hold a key.
        """
        address = "" if "@" in self.address else self.address.partition("?")[0]
        loses_parts = bool(self.headers) or address != self.address
        return replace(self, address=address, headers=(), is_redacted=loses_parts)


class ModelCatalog(Struct, frozen=True):
    """The model providers that are set up in DSH, and the models in use."""

    providers: tuple[ModelProvider, ...] = ()
    default: ModelChoice | None = None
    conversation: ModelChoice | None = None
    """The calling conversation's model; outside DSH, the most recent one."""

    def find_provider(self, id: str) -> ModelProvider | None:
        return next((provider for provider in self.providers if provider.id == id), None)

    def redact(self) -> ModelCatalog:
        return replace(self, providers=tuple(provider.redact() for provider in self.providers))


class DshEnvironment(Struct, frozen=True):
    """Gives provider options access to environment variables and DSH's model catalog."""

    get_variable: Callable[[str], str | None] = lambda _name: None
    catalog: ModelCatalog | None = None
    """None until DSH has run once with Searchdeck connected."""
