// An NVTX tool, as a profiler would inject it, that prints the marks and ranges it receives.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

int show(const char* what, const nvtxEventAttributes_t* label) {
  std::printf("%s %s %x\n", what, label->message.ascii,
              label->colorType == NVTX_COLOR_ARGB ? label->color : 0);
  return 0;
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  NvtxFunctionTable slots = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &slots, &size);
  const auto set = [&](int id, auto function) {
    *slots[id] = reinterpret_cast<NvtxFunctionPointer>(+function);
  };
  set(NVTX_CBID_CORE_MarkEx, [](const nvtxEventAttributes_t* label) { show("mark", label); });
  set(NVTX_CBID_CORE_RangePushEx, [](const nvtxEventAttributes_t* label) { return show("push", label); });
  set(NVTX_CBID_CORE_RangePop, [] { return std::puts("pop"); });
  return 1;
}
