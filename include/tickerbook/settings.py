"""Settings, from the environment or a `.env` file."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tickerbook.errors import LeftOutError, TickerbookError

KEYED_VENDORS = ("fmp", "eodhd", "openfigi", "fred")
ENV_FILE_SETTING = "TICKERBOOK_ENV_FILE"
PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parent.parent if PACKAGE.parent.name == "include" else None

AnyCase = BeforeValidator(lambda text: text.strip().lower())


def _default_home() -> Path:
    return (CHECKOUT or Path.home()) / ".tickerbook"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TICKERBOOK_", env_ignore_empty=True, extra="ignore", hide_input_in_errors=True, frozen=True
    )

    home: Path = Field(default_factory=_default_home)
    database_url: SecretStr | None = None
    contact: str | None = Field(None, pattern=r"^[ -~]+$")
    alert_url: SecretStr | None = None
    history_days: int = Field(30, ge=7)  # A sweep of Yahoo can run for six days.
    load_history: bool | None = None  # At a first start. None leaves it to a question, or without a terminal is no.
    load_filings: bool | None = None  # Likewise.
    disabled_sources: Annotated[frozenset[str], NoDecode] = frozenset()
    sources_url: str | None = Field(None, pattern=r"^https?://")
    pacing: Annotated[Literal["on", "off"], AnyCase] = "on"
    clock_shift: float = 0
    http_timeout: float = Field(30, gt=0)
    max_body_mb: int = Field(128, gt=0)
    max_filings_zip_mb: int = Field(8192, gt=0)
    screener_archive: str = Field("rreichel3/US-Stock-Symbols", pattern=r"^\w[\w.-]*/\w[\w.-]*$")  # On GitHub.
    yahoo_requests_per_second: float = Field(0.5, gt=0, allow_inf_nan=False)
    yahoo_types_per_request: int = Field(1000, gt=0)
    listing_source: Annotated[Literal["nasdaq", "fmp"], AnyCase] = "nasdaq"
    openfigi_jobs: int = Field(10, ge=1, le=100)  # In one request without a key.
    fmp_plan: Annotated[Literal["free", "starter", "premium", "ultimate"], AnyCase] = Field(
        "starter", validation_alias="FMP_PLAN"
    )
    fmp_api_key: SecretStr | None = Field(None, validation_alias="FMP_API_KEY")
    eodhd_api_key: SecretStr | None = Field(None, validation_alias="EODHD_API_KEY")
    openfigi_api_key: SecretStr | None = Field(None, validation_alias="OPENFIGI_API_KEY")
    fred_api_key: SecretStr | None = Field(None, validation_alias="FRED_API_KEY")
    github_token: SecretStr | None = Field(None, validation_alias="GITHUB_TOKEN")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("disabled_sources", mode="before")
    @classmethod
    def _split(cls, names: object) -> object:
        return names.lower().replace(",", " ").split() if isinstance(names, str) else names

    @model_validator(mode="after")
    def _sandbox_only(self) -> Self:
        if not self.sources_url and (self.pacing == "off" or self.clock_shift):
            name = "TICKERBOOK_PACING=off" if self.pacing == "off" else "TICKERBOOK_CLOCK_SHIFT"
            raise ValueError(f"{name} is valid only beside TICKERBOOK_SOURCES_URL")
        return self

    def key(self, vendor: str) -> str | None:
        secret: SecretStr | None = getattr(self, f"{vendor}_api_key")
        return secret.get_secret_value().strip() if secret else None

    def usable_github_token(self) -> str | None:
        """Other programs read this variable too, so one that no header could carry is ignored and is no error."""
        token = self.github_token.get_secret_value().strip() if self.github_token else ""
        return token if re.fullmatch(r"[!-~]+", token) else None

    def secrets(self) -> list[str]:
        """What must be masked wherever it shows."""
        return [secret for secret in (*map(self.key, KEYED_VENDORS), self.usable_github_token()) if secret]

    def required_key(self, vendor: str) -> str:
        if key := self.key(vendor):
            return key
        raise LeftOutError(f"no key: set {vendor.upper()}_API_KEY")

    def is_disabled(self, source: str) -> bool:
        """Naming a vendor (`sec`) switches off each of its sources (`sec_funds`)."""
        return any(source == name or source.startswith(f"{name}_") for name in self.disabled_sources)


def env_files() -> list[Path]:
    """The `.env` files that are read. The last one wins."""
    if chosen := os.environ.get(ENV_FILE_SETTING):
        return [Path(chosen)]
    return [folder / ".env" for folder in (_default_env_folder(), Path.cwd())]


def own_env_file() -> Path:
    """Where a setting that we ask for is saved."""
    file = env_files()[0]
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return file


def _default_env_folder() -> Path:
    return CHECKOUT or Path(os.environ.get("TICKERBOOK_HOME") or _default_home()).expanduser()


def load_settings() -> Settings:
    try:
        return Settings(_env_file=env_files())
    except ValidationError as error:
        raise TickerbookError("; ".join(_explain(fault["loc"], fault["msg"]) for fault in error.errors())) from None


def _explain(location: tuple[int | str, ...], message: str) -> str:
    if not location:
        return message.removeprefix("Value error, ")
    name = str(location[0])
    return f"{name if name.isupper() else f'TICKERBOOK_{name.upper()}'}: {message}"
