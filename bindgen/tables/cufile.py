"""cuFile. Its structs and the cells of its asynchronous calls are passed as addresses."""

from bindgen.calls import Table
from bindgen.rules import (
    address,
    by_default,
    items_in_memory,
    length_of,
    memory,
    optional,
    out,
    out_text,
    recipe,
)

CUFILE = Table(
    module="cufile",
    headers=("cufile.h",),
    own_headers="cufile.h",
    prefix="cuFile|CU[fF]ile",
    status="CUfileError_t",
    raises=True,
    rules={
        ".*": {
            "bufPtr_base": address,
            "descr|size_p|file_offset_p|bufPtr_offset_p|timeout": items_in_memory(only_read=True),
            "props|stats|bytes_read_p|bytes_written_p": items_in_memory(),
            "size_values|count_values": items_in_memory("len"),
        },
        "BufRegister": {"bufPtr_base": memory("length")},
        # Two rows, the offset apart, end where the transfer does.
        "Read|Write": {"bufPtr_base": memory("size", 2, "bufPtr_offset")},
        "Readv|Writev": {
            "iov": recipe("Records", takes="IOVec", options=(("@class", "IOVec"),)),
            "iovcnt": length_of("iov"),
            "flags": optional(by_default),
        },
        "BatchIOSetUp": {"batch_idp": out},
        "BatchIOSubmit": {"iocbp": items_in_memory("nr", only_read=True)},
        "BatchIOGetStatus": {
            "nr": items_in_memory(),
            "iocbp": recipe("CountedInCell", "=nr", takes="Address", options=(("@class", "IOEvents"),)),
        },
        "SetParameterString": {"desc_str": recipe("TextOrAddress", takes="str | Address")},
        "GetParameterString": {"desc_str": out_text("len")},
    },
    omitted="cufileop_status_error",  # Inline; cufile.py has it.
    renamed={"cuFileExportPCIeTopology": "export_pcie_topology"},
    address_fields="fs_ops|fs_type|getRDMA.*|read|write",
    member_prefix="CU_FILE_(HANDLE_TYPE_)?|CUFILE_(PARAM_)?",
    array_classes="Descr|IOEvents|IOParams|IOVec",
)
