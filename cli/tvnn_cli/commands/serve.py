"""`tvnn serve`: starts one service."""

from typing import Annotated

import typer

from tvnn.store import Store
from tvnn_cli.options import (
    StoreOption,
)

Host = Annotated[
    str, typer.Option(envvar="TVNN_HOST", help="The address to listen on.", metavar="HOST")
]
Port = Annotated[
    int,
    typer.Option(envvar="TVNN_PORT", min=0, max=65535, metavar="PORT", help="0 takes a free one."),
]
AllowNoKeys = Annotated[
    bool,
    typer.Option(
        "--allow-no-keys",
        envvar="TVNN_ALLOW_NO_KEYS",
        help="Listen beyond loopback even though TVNN_API_KEYS is not set.",
    ),
]


def forecast(
    store: StoreOption = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    pattern_url: Annotated[
        str | None,
        typer.Option(
            envvar="TVNN_PATTERN_URL", metavar="URL", help="The pattern service, for regimes."
        ),
    ] = None,
    page: Annotated[
        bool,
        typer.Option(
            envvar="TVNN_PAGE",
            help="Without the page and its training jobs, the service only reads the store.",
        ),
    ] = True,
    allow_no_keys: AllowNoKeys = False,
) -> None:
    """Serve forecasts, dynamics and the web page."""
    from tvnn.server import ServerSettings, run
    from tvnn_forecast.app import create_app

    settings = ServerSettings.load(host=host, allow_no_keys=allow_no_keys)
    run(create_app(Store(store), settings, pattern_url=pattern_url, page=page), port)


def pattern(
    store: StoreOption = None,
    host: Host = "127.0.0.1",
    port: Port = 8001,
    vllm_url: Annotated[
        str | None,
        typer.Option(
            envvar="TVNN_VLLM_URL",
            metavar="URL",
            help="A vLLM server to front. Without it, models run in this process.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(envvar="TVNN_MODEL", metavar="NAME[@VERSION]", help="The one to serve."),
    ] = None,
    allow_no_keys: AllowNoKeys = False,
) -> None:
    """Serve the classifiers that name a Koopman matrix's regime."""
    from tvnn.server import ServerSettings, run
    from tvnn_pattern.app import create_app

    settings = ServerSettings.load(host=host, allow_no_keys=allow_no_keys)
    run(create_app(Store(store), settings, vllm_url=vllm_url, model=model), port)


serve = typer.Typer(help="Start one service.", no_args_is_help=True)
serve.command()(forecast)
serve.command()(pattern)
