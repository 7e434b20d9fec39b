"""The name of one kernel."""

from collections.abc import Hashable
from typing import Protocol

import attrs


class KeyPart(Hashable, Protocol):
    """A frozen record that can spell itself."""

    @property
    def identifier(self) -> str: ...


@attrs.frozen
class KernelKey:
    """What a kernel computes (`signature`), how (`algorithm`), and for which chip (`arch`).

    Batch size and sequence lengths are run-time arguments, and no part of the key.
    """

    backend: str
    signature: KeyPart
    algorithm: KeyPart
    arch: str

    @property
    def identifier(self) -> str:
        """The key for people to read. Compare keys, not identifiers."""
        return f"{self.signature.identifier}_{self.algorithm.identifier}_{self.arch}"
