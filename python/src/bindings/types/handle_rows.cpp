#include "bindings/types/handles.hpp"

namespace cuspid::python {

constexpr HandleRow rows[] = {
#include "handle_rows.inc"
};
const std::span<const HandleRow> handle_rows = rows;

}  // namespace cuspid::python
