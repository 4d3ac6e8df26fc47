"""Display windows."""

from typing import Annotated

from pydantic import Field

from dprime.display import Transform, Window
from dprime.display.monitors import on_monitor
from dprime.display.transforms import WindowFunction
from dprime.specs.sections import Section
from dprime.specs.values import NonNegative, Positive


class WindowStyle(Section):
    """All of a window but its level. The defaults are those of Judy and Swensson (1987)."""

    width: Positive = 100
    function: WindowFunction = "linear_exact"
    gamma: Positive = Window.gamma
    invert: bool = Window.invert

    def window(self, level: float, width: float | None = None) -> Window:
        style = self.model_dump(include={*Window.__dataclass_fields__} - {"level", "width"})
        return Window(level, width or self.width, **style)


class MonitorStyle(WindowStyle):
    """A window, with the output that a model observer sees."""

    bits: Annotated[int, Field(ge=1, le=16)] = Window.bits
    continuous: bool = Window.continuous
    luminance: tuple[Positive, Positive] | None = None
    monitor_gamma: Positive | None = None
    ambient: NonNegative = 0

    def display(self, level: float, width: float | None = None) -> Transform:
        return on_monitor(
            self.window(level, width), self.luminance, self.monitor_gamma, self.ambient
        )


class OneWindow(MonitorStyle):
    level: float
    width: Positive
    function: WindowFunction = Window.function
