"""NVRTC, libnvvm, nvJitLink and nvFatbin."""

from bindgen.calls import Table
from bindgen.rules import address, array, caller_buffer, handle_cell, memory, out, recipe, scalar

NVRTC = Table(
    module="nvrtc",
    headers=("nvrtc.h",),
    own_headers="nvrtc.h",
    prefix="nvrtc",
    status="nvrtcResult",
    rules={
        ".*": {"lowered_name|errorLog": out},
        "GetSupportedArchs": {
            "supportedArchs": recipe(
                "CountedInts", options=(("@class", "nvrtcGetNumSupportedArchs"),), gives="list[int]"
            )
        },
        "CreateProgram": {"headers|includeNames": array("numHeaders")},
        "DestroyProgram": {"prog": handle_cell()},
        "CompileProgram": {"options": array("numOptions")},
        "Get(PTX|CUBIN|LTOIR|OptiXIR|TileIR|ProgramLog)": {
            "ptx|cubin|LTOIR|optixir|TileIR|log": caller_buffer()
        },
        "SetFlowCallback": {"callback|payload": address},
        "GetBundledHeadersInfo": {"info": out},
    },
    cython_spellings={"nvrtc(Create|Compile)Program": (r"\*const \*", "**")},
)

NVVM = Table(
    module="nvvm",
    headers=("nvvm.h",),
    own_headers="nvvm.h",
    prefix="nvvm",
    status="nvvmResult",
    raises=True,
    rules={
        "DestroyProgram": {"prog": scalar()},
        "(Lazy)?AddModuleToProgram": {"buffer": memory("size", exact=True)},
        "(Compile|Verify)Program": {"options": array("numOptions")},
        "Get(CompiledResult|ProgramLog)": {"buffer": caller_buffer()},
    },
    member_prefix="NVVM_",
)

NVJITLINK = Table(
    module="nvjitlink",
    headers=("nvJitLink.h",),
    own_headers="nvJitLink.h",
    prefix="nvJitLink",
    status="nvJitLinkResult",
    raises=True,
    rules={
        "Create": {"options": array("numOptions")},
        "Destroy": {"handle": scalar()},
        "AddData": {"data": memory("size", exact=True)},
        "Get(Linked(Cubin|Ptx|LTOIR)|(Error|Info)Log)": {"cubin|ptx|ltoir|log": caller_buffer()},
    },
    member_prefix="NVJITLINK_(INPUT_)?",
)

NVFATBIN = Table(
    module="nvfatbin",
    headers=("nvFatbin.h",),
    own_headers="nvFatbin.h",
    prefix="nvFatbin",
    status="nvFatbinResult",
    raises=True,
    rules={
        "Create": {"options": array("optionsCount")},
        "Destroy": {"handle_indirect": scalar()},
        "Add.*": {"code": memory("size", exact=True)},
        "Get": {"buffer": caller_buffer("nvFatbinSize")},
    },
    renamed={"handle_indirect": "handle"},
    member_prefix="NVFATBIN_",
)
