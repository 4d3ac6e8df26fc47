"""The base of frozen dataclasses that cache what they derive."""

import dataclasses
from typing import Any, ClassVar


class Frozen:
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def _set(self, **checked: object) -> None:
        """Replaces fields with their checked forms, during construction."""
        vars(self).update(checked)

    def __getstate__(self) -> dict[str, Any]:
        # The caches are large, and the core's objects among them cannot be pickled.
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
