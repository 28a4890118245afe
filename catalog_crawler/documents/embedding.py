"""The embedding model, loaded once in a process."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest, needs_extra, quoted
from catalog_crawler.spec.search import Search

Vector = list[float]
_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_OTHER_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_PROBE = "The tide turns at noon, and 12 ships wait outside the harbour."
_loading = Lock()


def require_extra() -> None:
    if not all(map(find_spec, ("fastembed", "lancedb"))):
        raise InvalidRequest(needs_extra("Search", "search"))


class Embedder:
    def __init__(self, settings: Search, home: Path) -> None:
        self.name, self._settings = settings.model, settings
        place = str(home / Path(self.name).expanduser()) if self.name.startswith((".", "/", "~")) else self.name
        try:
            with _loading:
                self._model = _load(place, settings.pooling, settings.threads)
        # The hub, the tokenizer and ONNX each have errors of their own.
        except Exception as error:
            advice = "Check search.model in policy.yaml. With no way to huggingface.co, name a folder there."
            cause = quoted(error, most=200)
            raise CatalogCrawlerError(f"The embedding model {self.name} cannot be loaded: {cause}. {advice}") from None

    def passages(self, texts: Sequence[str]) -> list[Vector]:
        prefixed = [self._settings.passage_prefix + text for text in texts]
        return [vector.tolist() for vector in self._model.passage_embed(prefixed, batch_size=16)]

    def query(self, text: str) -> Vector:
        return list(next(iter(self._model.query_embed(self._settings.query_prefix + text))).tolist())

    @property
    def fingerprint(self) -> Vector:
        """What it makes of one sentence. That tells models apart where names do not: a folder's files can change."""
        return _embedded_once(self._model, self._settings.passage_prefix + _PROBE)


@lru_cache(maxsize=2)
def _embedded_once(model: Any, text: str) -> Vector:
    return list(next(iter(model.passage_embed([text]))).tolist())


@lru_cache(maxsize=2)
def _load(place: str, pooling: str, threads: int | None) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if place.lower() in {listed["model"].lower() for listed in TextEmbedding.list_supported_models()}:
        return TextEmbedding(place, threads=threads)
    folder = Path(place) if place.startswith("/") else _downloaded(place)
    if (file := _onnx_file(folder)) is None:
        raise FileNotFoundError(f"there is no {' or '.join(_ONNX_FILES)} in {place}")
    # A name can be registered only once. The stated size is not used: the vectors show it.
    name, kind = f"own/{uuid4().hex}", PoolingType(pooling.upper())
    TextEmbedding.add_custom_model(name, kind, True, ModelSource(hf=name), dim=1, model_file=file)
    return TextEmbedding(name, threads=threads, specific_model_path=str(folder))


def _downloaded(repository: str) -> Path:
    """A copy in the cache is used as it is, so that a run needs no hub and the weights do not change under an index."""
    from huggingface_hub import snapshot_download

    wanted = [*_ONNX_FILES, *_OTHER_FILES]
    try:
        folder = Path(snapshot_download(repository, allow_patterns=wanted, local_files_only=True))
        if _onnx_file(folder) and all((folder / name).is_file() for name in _OTHER_FILES[:3]):
            return folder
    except OSError:
        pass
    return Path(snapshot_download(repository, allow_patterns=wanted))


def _onnx_file(folder: Path) -> str | None:
    return next((name for name in _ONNX_FILES if (folder / name).is_file()), None)
