import pytest

from support import output_of, target

pytestmark = pytest.mark.cuspid_only


@pytest.mark.cpu_device  # Only so that it runs once, where the build's headers are.
def test_a_tool_sees_nested_ranges_and_marks(stand_in):
    script = """
        from cuspid import nvtx

        @nvtx.Range("étape", color=0x76B900)
        def step():
            nvtx.mark("halfway")
            raise KeyError

        try:
            with nvtx.Range("run"):
                step()
        except KeyError:
            pass
    """
    seen = output_of(script, NVTX_INJECTION64_PATH=stand_in("nvtx_tool.cpp", "libtool.so"))
    assert seen.splitlines() == ["push run 0", "push étape ff76b900", "mark halfway 0", "pop", "pop"]


def test_ranges_are_harmless_without_a_tool():
    assert target("nvtx").Range("unseen")(lambda: 7)() == 7


@pytest.mark.parametrize(
    ("name", "color", "words"), [("a\0b", None, "NUL"), ("a", 1 << 24, "color must be in")]
)
def test_a_bad_label_is_refused(name, color, words):
    with pytest.raises(ValueError, match=words):
        target("nvtx").mark(name, color)
