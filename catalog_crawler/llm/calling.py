"""One request to one model. Importing this loads pydantic-ai, so the door does so only for a real call."""

import asyncio
import json
import threading
from concurrent.futures import Future
from contextlib import AsyncExitStack

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError, ModelTimeoutError
from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from catalog_crawler.llm.providers import open_model
from catalog_crawler.llm.question import Question, Reply
from catalog_crawler.spec.models import Route

_REFUSED_QUESTION = (400, 413, 422)
_ADVICE = {
    **dict.fromkeys(_REFUSED_QUESTION, "Check that the model can answer to a JSON schema."),
    **dict.fromkeys((401, 403), "Check the route's api_key, and that it may use this model."),
    404: "Check the route's model and base_url.",
    429: "Check the account's rate limit and credit.",
}
_OUTAGE_ADVICE = "Check the provider's status, and the route's address and credentials. The next run tries again."
_MOST_CREDIBLE_TOKENS = 10**8


def call_model(route: Route, api_key: str | None, question: Question) -> Reply:
    """Blocks. The request has a thread and an event loop of its own, since the caller's thread may be running one."""
    reply: Future[Reply] = Future()

    async def exchange() -> None:
        async with AsyncExitStack() as closing:
            try:
                model = open_model(route, api_key, closing)
                # The clients' own timeouts are for silence, and would never end an answer that trickles.
                async with asyncio.timeout(route.seconds):
                    response = await _request(model, route, question)
                reply.set_result(_read(response, question))
            except Exception as error:  # Three SDKs raise many kinds, and none of them may end a run.
                reply.set_result(_failure(route, error))

    threading.Thread(target=lambda: asyncio.run(exchange()), name="model-call", daemon=True).start()
    return reply.result()


async def _request(model: Model, route: Route, question: Question) -> ModelResponse:
    # The schema is offered both ways, and the model's profile chooses.
    parameters = ModelRequestParameters(
        output_mode="auto",
        output_object=OutputObjectDefinition(question.schema, name="answer", strict=True),
        output_tools=[
            ToolDefinition(
                name="answer", description="Give the answer.", parameters_json_schema=question.schema, kind="output"
            )
        ],
    )
    return await model_request(
        model,
        [ModelRequest.user_text_prompt(question.message, instructions=question.instructions)],
        model_settings={"max_tokens": route.max_output_tokens},
        model_request_parameters=parameters,
        instrument=False,
    )


def _read(response: ModelResponse, question: Question) -> Reply:
    counts = response.usage.input_tokens, response.usage.output_tokens
    # A server that reports no usage must not be free of the budget.
    tokens = counts if counts[0] > 0 and all(0 <= count < _MOST_CREDIBLE_TOKENS for count in counts) else None
    written = [call.args for call in response.tool_calls] or [response.text]
    try:
        answer = json.loads(written[0]) if isinstance(written[0], str) else written[0]
    except (ValueError, RecursionError):
        answer = None
    # An answer that was cut short can be a valid list with its end missing.
    whole = response.finish_reason not in ("length", "content_filter", "error")
    if whole and len(written) == 1 and question.accepts(answer):
        return Reply("answered", tokens, answer)
    return Reply("invalid", tokens)


def _failure(route: Route, error: Exception) -> Reply:
    """An error's own words are left out: a provider's message can repeat the key."""
    if isinstance(error, TimeoutError | ModelTimeoutError):
        advice = "Check the provider's status, or raise the route's timeout."
        return Reply("timed_out", reason=f"{route.name} did not answer within {route.timeout}. {advice}")
    if isinstance(error, ModelHTTPError):
        reason = f"{route.name} answered HTTP {error.status_code}. {_ADVICE.get(error.status_code, _OUTAGE_ADVICE)}"
        return Reply("refused" if error.status_code in _REFUSED_QUESTION else "failed", (0, 0), reason=reason)
    return Reply("failed", reason=f"{route.name} could not be used ({type(error).__name__}). {_OUTAGE_ADVICE}")
