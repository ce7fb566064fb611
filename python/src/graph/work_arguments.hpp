#pragma once

// Python's arguments as the work of a node.

#include "graph/area.hpp"

namespace cuspid::python {

/// `objects` is a tuple or a list.
work::Arguments kernel_arguments(const Kernel& kernel, nb::handle objects);
work::Launch launch_work(nb::handle config, nb::handle kernel, nb::handle objects);

/// A Buffer, or an address with what keeps it valid.
work::Memory memory_argument(nb::handle memory, nb::handle owner, const char* name);

/// Sets the value and the element size, as Buffer.fill reads them.
void read_fill_value(nb::handle value, work::Fill& fill);
work::Fill fill_work(nb::handle dst, nb::handle value, nb::handle width, nb::handle height, nb::handle pitch,
                     nb::handle dst_owner);
work::Copy copy_work(nb::handle dst, nb::handle src, nb::handle size, nb::handle dst_owner,
                     nb::handle src_owner);
work::Allocate allocate_work(nb::handle size, nb::handle device, nb::handle memory_type,
                             nb::handle peer_access);
nb::object memory_type_object(work::MemoryKind kind);
work::Conditional conditional_work(work::ConditionalKind kind, nb::handle condition, std::size_t bodies);

}  // namespace cuspid::python
