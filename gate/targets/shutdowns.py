"""Which models their vendors are about to shut down."""

from collections.abc import Iterable
from datetime import date, timedelta

from gate.core.model import Model
from gate.targets.apis import apis

NOTICE = timedelta(days=90)


def near_shutdown(models: Iterable[Model], today: date) -> dict[str, str]:
    """The dates that are near or past, by model. Azure names its own deployments and sets its own dates."""
    dates = {name: day for api in apis().values() for name, day in api.shutdowns().items()}
    names = {model.name for model in models if not model.endpoint.azure_api_version}
    # A router puts the vendor first, as in openai/MODEL.
    found = {name: dates.get(name.rpartition("/")[2]) for name in sorted(names)}
    return {name: day for name, day in found.items() if day and day <= (today + NOTICE).isoformat()}
