"""What the headers cannot say. bindgen/rules.py explains each rule, and bindgen/library.py the rest."""

from bindgen.tables.compilers import NVFATBIN, NVJITLINK, NVRTC, NVVM
from bindgen.tables.cuda import DRIVER, RUNTIME
from bindgen.tables.cudla import CUDLA
from bindgen.tables.cufile import CUFILE
from bindgen.tables.nvml import NVML
from bindgen.tables.v2 import DRIVER_V2, NVRTC_V2

LIBRARIES = (DRIVER, RUNTIME, NVRTC, NVVM, NVJITLINK, NVFATBIN, NVML, CUFILE, DRIVER_V2, NVRTC_V2)
OPTIONAL_LIBRARIES = (CUDLA,)  # Generated where their header is found.
