"""A second push to a pull request, whose first has filled the store."""

from tests.support import suites
from tests.support.model_server import completion

AGAIN = {"prompt.md": "Kindly label this: {{ text }}\n"}
CASES = 24


def wrong_on(numbers, prompt="", fingerprint="fp_test"):
    def answer(request):
        number = suites.ticket(request)
        wrong = number in numbers and prompt in request.text
        return completion("unsure" if wrong else f"team{number}", fingerprint=fingerprint)

    return answer


def base_calls(result):
    return sum(call["side"] == "base" for call in result.records())
