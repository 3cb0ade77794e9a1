from gate.github.event import Event
from gate.github.shapes import Payload
from tests.support.github_state import REPOSITORY


def event_for(server, payload, attempt=1):
    return Event(
        payload=Payload(**payload),
        repository=REPOSITORY,
        server_url=server.url,
        api_url=server.api_url,
        graphql_url=f"{server.url}/api/graphql",
        run_id="1",
        attempt=attempt,
        machine="runner",
    )
