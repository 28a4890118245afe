"""A route as a pydantic-ai model. No client retries by itself, since every call needs its line in the ledger."""

import logging
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any

from pydantic_ai.models import Model

from catalog_crawler.spec.models import Route

if TYPE_CHECKING:
    from httpx2 import AsyncClient

# Given no key, a client would look for one in the environment, and send it to a server that it is not meant for.
_NO_KEY = "none"
# Below warnings, these log headers and bodies, and so keys.
_CLIENT_LOGGERS = ("anthropic", "openai", "httpx2", "httpcore2", "botocore")


def open_model(route: Route, api_key: str | None, closing: AsyncExitStack) -> Model:
    opener = {"anthropic": _anthropic, "openai": _openai, "bedrock": _bedrock}[route.provider]
    model = opener(route, api_key, closing)
    for name in _CLIENT_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)
    return model


def _http_client(route: Route, closing: AsyncExitStack) -> "AsyncClient":
    from httpx2 import AsyncClient

    # A redirect would carry the key's header to another origin.
    client = AsyncClient(timeout=route.seconds, follow_redirects=False)
    closing.push_async_callback(client.aclose)
    return client


def _anthropic(route: Route, api_key: str | None, closing: AsyncExitStack) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=api_key or _NO_KEY,
        base_url=route.base_url or "https://api.anthropic.com",
        max_retries=0,
        http_client=_http_client(route, closing),
    )
    return AnthropicModel(route.model, provider=AnthropicProvider(anthropic_client=client))


def _openai(route: Route, api_key: str | None, closing: AsyncExitStack) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    client = AsyncOpenAI(
        api_key=api_key or _NO_KEY,
        base_url=route.base_url or "https://api.openai.com/v1",
        max_retries=0,
        http_client=_http_client(route, closing),
    )
    # Local servers hold a model to a response format, though not to a tool's schema.
    profile = OpenAIModelProfile(supports_json_schema_output=True, default_structured_output_mode="native")
    if client.base_url.host == "api.openai.com":
        return OpenAIChatModel(route.model, provider=OpenAIProvider(openai_client=client), profile=profile)
    # Ollama reads only the older name of the limit on an answer's length.
    profile["openai_chat_supports_max_completion_tokens"] = False
    provider = OpenAICompatibleProvider("compatible", openai_client=client, profile=profile)
    return OpenAIChatModel(route.model, provider=provider, settings={"temperature": 0})


def _bedrock(route: Route, api_key: str | None, closing: AsyncExitStack) -> Model:
    from boto3 import Session
    from botocore import UNSIGNED
    from botocore.config import Config
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    def authorize(request: Any, **_: object) -> None:
        request.headers["Authorization"] = f"Bearer {api_key}"

    config = Config(
        connect_timeout=route.seconds,
        read_timeout=route.seconds,
        retries={"total_max_attempts": 1},
        # An unsigned client looks for no AWS credentials.
        **({"signature_version": UNSIGNED} if api_key else {}),
    )
    client = Session().client("bedrock-runtime", region_name=route.region, endpoint_url=route.base_url, config=config)
    closing.callback(client.close)
    if api_key:
        client.meta.events.register("before-send", authorize)
    return BedrockConverseModel(route.model, provider=BedrockProvider(bedrock_client=client))
