#include "compile/nvrtc_process.hpp"

#include "compile/interruptible.hpp"
#include "cuspid/native/library_search.hpp"
#include "loader/nvrtc.hpp"
#include "os/files.hpp"
#include "os/scratch_folder.hpp"
#include "os/shared_library.hpp"
#include "os/subprocess.hpp"

namespace cuspid::detail {

NvrtcOutcome run_in_nvrtc_process(NvrtcJob job, Addresses addresses) {
  const os::ScratchFolder workspace;
  workspace.write("job", encode_message(std::move(job)));
  const auto [succeeded, output] = os::run(
      {{(os::own_library_directory() / "cuspid_nvrtc").string(), native::load_library("nvrtc").path.string(),
        addresses == Addresses::repeatable ? "repeatable" : "any", workspace.path("job"),
        workspace.path("outcome")},
       {"LD_PRELOAD="},
       stop_if_abandoned});
  if (!succeeded || !os::file_status(workspace.path("outcome").c_str()))
    throw_nvrtc_error(NVRTC_ERROR_INTERNAL_ERROR, output);
  return decode_message<NvrtcOutcome>(workspace.read("outcome"));
}

}  // namespace cuspid::detail
