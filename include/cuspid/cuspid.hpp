#pragma once

// Everything needed to compile, feed and launch a kernel.

#include "cuspid/buffer.hpp"
#include "cuspid/context.hpp"
#include "cuspid/device.hpp"
#include "cuspid/device_memory_resource.hpp"
#include "cuspid/error.hpp"
#include "cuspid/event.hpp"
#include "cuspid/graph_builder.hpp"
#include "cuspid/graph_memory_resource.hpp"
#include "cuspid/kernel.hpp"
#include "cuspid/launch.hpp"
#include "cuspid/legacy_pinned_memory_resource.hpp"
#include "cuspid/object_code.hpp"
#include "cuspid/occupancy.hpp"
#include "cuspid/program.hpp"
#include "cuspid/stream.hpp"
#include "cuspid/toolchain_error.hpp"
#include "cuspid/typed_buffer.hpp"
#include "cuspid/version.hpp"
