"""What the ROC package loads, and when."""

from support import python


def test_an_area_and_channels_load_neither_scipy_nor_pandas():
    code = """
import sys, dprime as dp
print(dp.roc.area(present=[2, 4], absent=[1, 3]), dp.channels.laguerre_gauss(8, 3).shape)
print(*{"scipy", "pandas"} & set(sys.modules))
"""
    assert python(code).strip() == "0.75 (6, 8, 8)"


def test_a_module_does_not_hide_the_function_of_its_name():
    code = """
from dprime.roc.paper_indices import indices
from dprime.roc.panels import panel
from dprime import roc
print(roc.indices is indices, roc.panel is panel)
"""
    assert python(code) == "True True\n"
