#include "cuspid/handle.hpp"

#include "cuspid/error.hpp"
#include "cuspid/native/text.hpp"

namespace cuspid::detail {

void throw_closed(const char* class_name) { fail<ClosedError>(class_name, " has been closed"); }

}  // namespace cuspid::detail
