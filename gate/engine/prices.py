"""What calls cost: the config's own prices first, then those of the genai-prices package."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from gate.core.answer import Answer
from gate.core.settings import Price

# For a model whose price in that tier is not listed. Other vendors' tiers, such as Groq's, cost no less.
TIER_FACTORS: Mapping[str | None, float] = {"flex": 0.5, "priority": 2, "fast": 2}
TIERED_VENDORS = ("openai", "azure", "google", "aws")


class Prices:
    """Works out what calls cost."""

    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = own

    def of_tokens(
        self,
        model: str,
        url: str | None,
        tier: str | None,
        sent: int,
        received: int,
        cached: int = 0,
        written: int = 0,
    ) -> float | None:
        """`cached` and `written` are the parts of `sent` read from the prompt cache and put in it."""
        cached = min(cached, sent)
        written = min(written, sent - cached)
        if price := self._own.get(model):
            cached_price = price.input if price.cached_input is None else price.cached_input
            usual = (sent - cached) * price.input + cached * cached_price + received * price.output
            return usual * TIER_FACTORS.get(tier, 1) / 1e6
        if not _is_listed(model, url):
            return None
        return _listed_price(model, url, tier, sent, received, cached, written)

    def price(self, answer: Answer, model: str | None, url: str | None) -> None:
        """A cost that came with the answer stands."""
        answer.list_dollars = answer.dollars
        if answer.input_tokens is None or (answer.dollars is not None and not answer.cached_tokens):
            return
        tier, tokens = answer.service_tier, (answer.input_tokens, answer.output_tokens or 0)
        # An Azure deployment has a name of its own, but the answer says which model it is.
        for name in filter(None, (model, answer.served_model)):
            if (listed := self.of_tokens(name, url, tier, *tokens)) is not None:
                answer.list_dollars = max(listed, answer.dollars or 0)
                if answer.dollars is None:
                    cache = answer.cached_tokens or 0, answer.cache_write_tokens or 0
                    answer.dollars = self.of_tokens(name, url, tier, *tokens, *cache)
                return


@lru_cache(maxsize=256)
def _is_listed(model: str, url: str | None) -> bool:
    return _listed_price(model, url, None, 1, 1, 0, 0) is not None


@lru_cache(maxsize=4096)
def _listed_price(
    model: str, url: str | None, tier: str | None, sent: int, received: int, cached: int, written: int
) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=sent, output_tokens=received, cache_read_tokens=cached, cache_write_tokens=written
    )
    # Behind a proxy, the model's name alone must tell its maker.
    for name, address in ((model, url), (model.removeprefix("openai/"), None)):
        with suppress(LookupError):
            usual = calc_price(usage, name, provider_api_url=address)
            if tier is None or tier == "default":
                return float(usual.total_price)
            tiered = calc_price(usage, name, provider_api_url=address, price_context={"service_tier": tier})
            if tiered.total_price == usual.total_price and usual.provider.id in TIERED_VENDORS:
                return float(usual.total_price) * TIER_FACTORS.get(tier, 1)
            return float(tiered.total_price)
    return None
