"""Says which extra to install, where an optional library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from tvnn.errors import MissingExtraError

PACKAGES_OF_EXTRA = {
    "forecast": "fastapi prometheus_client pydantic_settings starlette structlog "
    "threadpoolctl uvicorn",
    "train": "jaxtyping onnx torch",
    "dask": "dask distributed",
    "sktime": "sktime",
    "finetune": "peft sklearn transformers",
}


@contextmanager
def naming_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        for extra, packages in PACKAGES_OF_EXTRA.items():
            if package in packages.split():
                raise MissingExtraError(
                    f"This needs {package}, from the '{extra}' extra. "
                    f'In the project\'s folder, run: pip install ".[{extra}]"'
                ) from error
        raise
