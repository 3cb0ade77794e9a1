"""The table of promptfoo's provider ids. Each module here has the requests that promptfoo makes for some."""

import re

from gate.core.model import Vendor
from gate.formats.promptfoo.vendors import anthropic, compatible, google, ollama, openai
from gate.formats.promptfoo.vendors.route import Route
from gate.targets.apis import OPENAI, apis

AZURE = Vendor(
    None,
    (
        "AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL", "AZURE_OPENAI_BASE_URL", "AZURE_API_HOST",
        "AZURE_OPENAI_API_HOST",
    ),
    ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
)  # fmt: skip
_GEMINI = apis()["gemini"].vendor
_EMBEDDINGS = {"embeddings?:(.+)": openai.EMBEDDINGS}

# By the id's first word: the vendor, and patterns for the rest of the id, whose group is the model.
VENDORS: dict[str, tuple[Vendor, dict[str, Route]]] = {
    "openai": (
        OPENAI,
        {
            "chat(?::|$)(.*)": openai.CHAT,
            "responses(?::|$)(.*)": openai.RESPONSES,
            "embeddings?(?::|$)(.*)": openai.EMBEDDINGS,
            "(text-embedding[^:]*)": openai.EMBEDDINGS,
            f"((?={openai.PREFERS_RESPONSES})[^:]+)": openai.RESPONSES,
            f"((?!{openai.OTHER_APIS})[^:]+)": openai.CHAT,
        },
    ),
    "anthropic": (
        apis()["anthropic"].vendor,
        {"messages:(.+)": anthropic.MESSAGES, "(?!claude-(?:agent|code))(claude-.+)": anthropic.MESSAGES},
    ),
    "google": (
        Vendor(
            _GEMINI.url,
            ("GOOGLE_API_HOST", "GOOGLE_API_BASE_URL", *_GEMINI.url_variables),
            ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        ),
        {f"((?!.*(?:{google.OTHER_APIS}))(?:gemini|gemma)[^:]*)": google.GENERATE},
    ),
    "azure": (AZURE, {"chat:(.+)": compatible.AZURE, **_EMBEDDINGS}),
    "ollama": (
        apis()["ollama"].vendor,
        {"chat:(.+)": ollama.CHAT, "(?!embeddings?:)(?:completion:)?(.+)": ollama.COMPLETION},
    ),
    "groq": (
        Vendor("https://api.groq.com/openai/v1", (), ("GROQ_API_KEY",)),
        {"(?!responses:)(.+)": compatible.GROQ},
    ),
    "mistral": (
        Vendor(
            "https://api.mistral.ai/v1", ("MISTRAL_API_HOST", "MISTRAL_API_BASE_URL"), ("MISTRAL_API_KEY",)
        ),
        {**_EMBEDDINGS, "(?!embeddings?$)(?:chat:)?([^:]+)": compatible.MISTRAL},
    ),
    "deepseek": (
        Vendor("https://api.deepseek.com/v1", (), ("DEEPSEEK_API_KEY",)),
        {"(.+)": compatible.DEEPSEEK},
    ),
    "xai": (Vendor("https://api.x.ai/v1", (), ("XAI_API_KEY",)), {"(grok[^:]*)": compatible.XAI}),
    "togetherai": (
        Vendor("https://api.together.xyz/v1", (), ("TOGETHER_API_KEY",)),
        {**_EMBEDDINGS, "(?!completion:)(?:chat:)?(.+)": compatible.TOGETHER},
    ),
    "openrouter": (
        Vendor("https://openrouter.ai/api/v1", (), ("OPENROUTER_API_KEY",)),
        {"(.+)": openai.CHAT},
    ),
}
VENDORS["azureopenai"] = VENDORS["azure"]


def find(provider_id: str) -> tuple[Vendor, Route, str] | None:
    """The id's vendor, route and model name. The name is empty if the id leaves it to the config."""
    first, _, rest = provider_id.partition(":")
    vendor, routes = VENDORS.get(first, (OPENAI, {}))
    for pattern, route in routes.items():
        if named := re.fullmatch(pattern, rest):
            return vendor, route, named[1]
    return None
