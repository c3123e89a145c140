from tests.events import conference, first_evening, hackathon  # noqa: F401
