"""The baseline for speed: calls through AsyncOpenAI, with no grading, logging or retries."""

import asyncio
import sys

from openai import AsyncOpenAI


async def main(calls: int, concurrency: int) -> None:
    client, numbers = AsyncOpenAI(), iter(range(calls))

    async def work() -> None:
        for number in numbers:
            messages = [{"role": "user", "content": f"Is {number} a number?"}]
            await client.chat.completions.create(model="gpt-4o-mini", messages=messages)

    await asyncio.gather(*(work() for _ in range(concurrency)))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2])))
