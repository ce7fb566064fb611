"""Python runs this at start-up in the processes below one where cuspid stands in for NVIDIA's packages."""

import os
import sys
from importlib.util import find_spec, module_from_spec

sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]

# A child may be a Python of another environment, which then keeps its own packages.
if find_spec("cuspid") is not None:
    from cuspid._runner import stand_in

    stand_in()

# This file hides the environment's own sitecustomize, which must still run.
own_module = sys.modules.pop(__name__)
hidden = find_spec(__name__)
sys.modules[__name__] = own_module if hidden is None else module_from_spec(hidden)
if hidden is not None and hidden.loader is not None:
    hidden.loader.exec_module(sys.modules[__name__])
