#include "bindings/types/handles.hpp"

namespace cuspid::python {

constexpr HandleRow rows[] = {
    {"cuspid.bindings.driver.CUcontext", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUstream", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUevent", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUmemoryPool", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUlibrary", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUkernel", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUmodule", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUfunction", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUlinkState", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUgraph", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUgraphExec", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUgraphNode", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUoccupancyB2DSize", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUhostFn", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUarray", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUmipmappedArray", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUgraphicsResource", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUgreenCtx", nullptr, Cell::uint64, true},
    {"cuspid.bindings.driver.CUdeviceptr", nullptr, Cell::uint64, false},
    {"cuspid.bindings.driver.CUgraphConditionalHandle", nullptr, Cell::uint64, false},
    {"cuspid.bindings.driver.CUtexObject", nullptr, Cell::uint64, false},
    {"cuspid.bindings.driver.CUsurfObject", nullptr, Cell::uint64, false},
    {"cuspid.bindings.driver.CUdevice", nullptr, Cell::int32, false},
    {"cuspid.bindings.nvrtc.nvrtcProgram", nullptr, Cell::uint64, true},
};
const std::span<const HandleRow> handle_rows = rows;

}  // namespace cuspid::python
