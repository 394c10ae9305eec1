"""What the owner's commands and the console ask of the engine. No agent can call these."""

from brain.toolkit.reader import Reader
from brain.toolkit.request import Request
from brain.toolkit.services import Receiver, Services


class Owner(Receiver):
    """The one receiver that shows the engine's parts."""

    @property
    def services(self) -> Services:
        return self._services

    @property
    def request(self) -> Request:
        return self._request

    def vault(self) -> Reader:
        return Reader(self._services, self._request)
