"""What the specs of all observers share."""

from typing import Any, Literal, Self

from dprime.observers import InternalNoise
from dprime.report import words
from dprime.specs.sections import Section
from dprime.specs.values import Name, NonNegative


class ObserverSpec(Section):
    kind: str
    name: Name
    static_noise: NonNegative = InternalNoise.static
    induced_noise: NonNegative = InternalNoise.induced
    noise_in: Literal["decision", "channels"] = InternalNoise.where

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {"name": cls.model_fields["kind"].default} | data

    @property
    def internal_noise(self) -> InternalNoise | None:
        if not (self.static_noise or self.induced_noise):
            return None
        return InternalNoise(self.static_noise, self.induced_noise, self.noise_in)

    @property
    def linear(self) -> bool:
        return True

    @property
    def uses_background(self) -> bool:
        """Whether the templates depend on the target's background."""
        return False

    def zoomed(self, zoom: float) -> Self:
        """The same observer of the object, in images with `zoom` pixels along each of these."""
        # A template of unit energy responds in proportion to the zoom.
        return self.model_copy(update={"static_noise": self.static_noise * zoom} | self._at(zoom))

    def on_screen(self, zoom: int) -> Self:
        """The same observer at a screen that has `zoom` of its pixels along each of the image's."""
        return self

    def _at(self, zoom: float) -> dict[str, Any]:
        """The keys that are in pixels, at this zoom."""
        return {}

    def details(self) -> str:
        return ""

    def describe(self) -> str:
        what = "one of your own" if self.kind == "own" else words.the_observer(self.kind)
        text = f"{words.capital(words.the_observer(self.name))} is "
        text += f"{'used' if self.name == self.kind else what}{self.details()}"
        if self.internal_noise:
            text += (
                f", with internal noise in its {self.noise_in} (static SD {self.static_noise:g}, "
                f"induced {self.induced_noise:g} x the external variance)"
            )
        return text + "."
