import pytest

from support import core, target

utils = target("core.utils")


def key(options=(), **changes):
    arguments = {"code": "// a", "code_type": "c++", "target_type": "cubin", **changes}
    return utils.make_program_cache_key(
        options=core.ProgramOptions(**{"arch": "sm_80", **dict(options)}), **arguments
    )


def test_a_key_covers_every_input_but_the_order_of_names():
    keys = [
        key(),
        key(code="// b"),
        key(target_type="ptx"),
        key({"arch": "sm_90"}),
        key({"name": "other"}),
        key({"define_macro": "A"}),
        key(name_expressions=["a", "b"]),
        key(name_expressions=["ab"]),
        key(extra_digest=b"1"),
        key(extra_digest=b"2"),
    ]
    assert len(set(keys)) == len(keys)
    assert {len(one) for one in keys} == {32}
    assert (key(), key(name_expressions=["b", "a"])) == (keys[0], keys[6])


@pytest.mark.nvidia_compiler
def test_keys_of_ptx_and_nvvm_cover_their_inputs():
    nvvm = {"code_type": "nvvm", "target_type": "ptx"}
    keys = [
        key(code_type="ptx"),
        key({"debug": True}, code_type="ptx"),
        key(**nvvm),
        key({"ftz": True}, **nvvm),
    ]
    keys += [key({"extra_sources": [("a", text)]}, **nvvm) for text in ("; 1", "; 2")]
    assert len(set(keys)) == len(keys)
    assert key(code=b"// a", **nvvm) == keys[2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"include_path": "a"}, "extra_digest"),
        ({"pre_include": ["a.h"]}, "extra_digest"),
        ({"use_pch": "a.pch"}, "extra_digest"),
        ({"name": "folder/a.cu"}, "directory component"),
    ],
)
def test_options_that_read_files_need_a_digest(options, words):
    with pytest.raises(ValueError, match=words):
        key(options)
    assert key(options, extra_digest=b"1") != key(extra_digest=b"1")


def test_what_no_key_can_stand_for_is_refused():
    with pytest.raises(ValueError, match="side effect"):
        key({"time": "times.csv"}, extra_digest=b"1")
    with pytest.raises(ValueError, match="not valid for code_type"):
        key(code_type="ptx", target_type="ltoir")
    with pytest.raises(ValueError, match="SourceCodeType"):
        key(code_type="fortran")
    with pytest.raises(TypeError):
        key(code=b"// a")


@pytest.mark.cuspid_only
def test_a_key_follows_the_headers_of_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    without = key(code='#include "a.h"')
    (tmp_path / "a.h").write_text("")
    assert key(code='#include "a.h"') != without
    assert key(headers={"a.h": "1"}) != key(headers={"a.h": "2"})
    with pytest.raises(ValueError, match="extra_digest"):
        key(code="#include HEADER")
