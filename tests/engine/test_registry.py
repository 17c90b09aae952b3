from typing import Literal

import pytest

from linkage.engine.registry import Method, get_registered_methods


def test_duplicate_method_name_is_rejected():
    class Base(Method):
        pass

    class First(Base):
        method: Literal["same"] = "same"

    class Second(Base):
        method: Literal["same"] = "same"

    Base.__module__ = "linkage.engine.text.dates"  # The registry imports the package of the base class.
    with pytest.raises(ValueError, match=r"First and .*Second both have method “same”"):
        get_registered_methods(Base)
