import subprocess
import sys


def test_scipy_leaves_lazy_numpy_modules_unloaded_but_usable():
    script = """
import sys
from tailor_web.fast_imports import import_command
import_command("link")
import numpy, scipy.sparse
assert "numpy.testing._private" not in sys.modules and "numpy.f2py.rules" not in sys.modules
numpy.testing.assert_equal(1, 1)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
