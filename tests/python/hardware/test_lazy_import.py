import pytest

from support import output_of


@pytest.mark.cuspid_only
def test_no_hardware_feature_is_loaded_by_importing_core():
    script = """
        import sys
        import cuspid.core

        modules = "checkpoint system texture _graphics _launch_attributes _partitions _tensor_map".split()
        classes = "GraphicsResource OpaqueArray Process SMResource TensorMapDescriptor system".split()
        print([name for name in modules if f"cuspid.core.{name}" in sys.modules])
        print([name for name in classes if hasattr(cuspid._core, name)])
        for name in modules:
            __import__(f"cuspid.core.{name}")
        print([name for name in classes if not hasattr(cuspid._core, name)])
        print([line for line in open("/proc/self/maps") if "libnvidia-ml" in line or "libcuda.so" in line])
    """
    assert output_of(script).splitlines() == ["[]", "[]", "[]", "[]"]
