"""A service's settings. Each is also a variable: `max_cells` is TVNN_MAX_CELLS."""

import ipaddress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tvnn.cpus import cpu_limit
from tvnn.errors import InputError
from tvnn.series.limits import MAX_BYTES

MEBIBYTE = 2**20


def split_at_commas(value: object) -> object:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return value


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(split_at_commas)]


class EnvironmentSettings(BaseSettings):
    """Frozen settings from TVNN_* variables. An empty variable counts as unset."""

    model_config = SettingsConfigDict(env_prefix="TVNN_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls, **options: Any) -> Self:
        """The environment's settings, overridden by those options that are not None."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            variable = f"TVNN_{first['loc'][0]}".upper()
            raise InputError(f"{variable}: {first['msg']}.", code="invalid_setting") from None


class ServerSettings(EnvironmentSettings):
    host: str = "127.0.0.1"

    api_keys: CommaList = Field(default=(), repr=False)
    allow_no_keys: bool = False
    allowed_hosts: CommaList = ()
    allowed_origins: CommaList = ()

    max_body_bytes: PositiveInt = 32 * MEBIBYTE
    max_upload_bytes: PositiveInt = Field(default=128 * MEBIBYTE, le=MAX_BYTES)
    max_cells: PositiveInt = 4_000_000
    max_in_flight: PositiveInt = 128
    max_connections: PositiveInt = 4096
    read_seconds: PositiveFloat = 10
    model_memory_bytes: PositiveInt = 512 * MEBIBYTE
    threads: PositiveInt = Field(default_factory=cpu_limit)

    drain_seconds: int = Field(default=1, ge=0)
    shutdown_seconds: PositiveInt = 20
    access_log: bool = True
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def loopback_only(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"
