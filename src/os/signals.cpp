// Putting handlers back after a call would leave them wrong during it, for all threads. So the library's
// imports of signal and sigaction are bound to the functions here, as if these had been preloaded for it.

#include "os/signals.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <span>
#include <string_view>

namespace cuspid::os {
namespace {

bool are_in_one_library(const void* one, const void* other) {
  Dl_info first{}, second{};
  return dladdr(one, &first) != 0 && dladdr(other, &second) != 0 && first.dli_fbase == second.dli_fbase;
}

/// A handler that the caller installed before it was denied must be able to go again.
bool is_handled_by(const void* caller, int number, struct sigaction& current) {
  return sigaction(number, nullptr, &current) == 0 &&
         are_in_one_library(caller, reinterpret_cast<const void*>(current.sa_handler));
}

sighandler_t denied_signal(int number, sighandler_t handler) {
  struct sigaction current{};
  return is_handled_by(__builtin_return_address(0), number, current) ? signal(number, handler)
                                                                     : current.sa_handler;
}

int denied_sigaction(int number, const struct sigaction* wanted, struct sigaction* previous) {
  struct sigaction current{};
  return sigaction(number, is_handled_by(__builtin_return_address(0), number, current) ? wanted : nullptr,
                   previous);
}

/// The pages that the loader made read-only once it had relocated them.
struct SealedPages {
  ElfW(Addr) library;
  ElfW(Addr) begin = 0, end = 0;
};

ElfW(Addr) page_of(ElfW(Addr) address) { return address - address % sysconf(_SC_PAGESIZE); }

SealedPages sealed_pages(const link_map& library) {
  SealedPages pages{library.l_addr};
  const auto visit = [](dl_phdr_info* info, std::size_t, void* data) {
    auto& found = *static_cast<SealedPages*>(data);
    if (info->dlpi_addr != found.library) return 0;
    for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
      if (segment.p_type != PT_GNU_RELRO) continue;
      found.begin = page_of(found.library + segment.p_vaddr);
      found.end = page_of(found.library + segment.p_vaddr + segment.p_memsz);
    }
    return 1;
  };
  dl_iterate_phdr(visit, &pages);
  return pages;
}

void bind_slot(const link_map& library, ElfW(Addr) slot, void* function) {
  const SealedPages sealed = sealed_pages(library);
  const bool is_sealed = sealed.begin <= slot && slot < sealed.end;
  auto* const page = reinterpret_cast<void*>(page_of(slot));
  if (is_sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  __atomic_store_n(reinterpret_cast<void**>(slot), function, __ATOMIC_RELAXED);
  if (is_sealed) mprotect(page, 1, PROT_READ);
}

ElfW(Xword) dynamic_value(const link_map& library, int tag) {
  for (const auto* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

/// The loader adds the library's address to these entries only if their segment is writable.
template <class Element>
const Element* dynamic_table(const link_map& library, int tag) {
  const ElfW(Addr) address = dynamic_value(library, tag);
  return reinterpret_cast<const Element*>(address < library.l_addr ? library.l_addr + address : address);
}

}  // namespace

void deny_signal_handlers(void* library) {
  const link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return;
  const auto* symbols = dynamic_table<ElfW(Sym)>(*map, DT_SYMTAB);
  const auto* names = dynamic_table<char>(*map, DT_STRTAB);
  const auto relocations = [&](int table, int size) {
    return std::span(dynamic_table<ElfW(Rela)>(*map, table), dynamic_value(*map, size) / sizeof(ElfW(Rela)));
  };
  static constinit std::mutex unsealing;
  const std::scoped_lock lock(unsealing);
  for (const auto table : {relocations(DT_JMPREL, DT_PLTRELSZ),
                           relocations(DT_RELA, DT_RELASZ).subspan(dynamic_value(*map, DT_RELACOUNT))}) {
    for (const auto& relocation : table) {
      const std::string_view name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      const ElfW(Addr) slot = map->l_addr + relocation.r_offset;
      if (name == "signal") bind_slot(*map, slot, reinterpret_cast<void*>(&denied_signal));
      if (name == "sigaction") bind_slot(*map, slot, reinterpret_cast<void*>(&denied_sigaction));
    }
  }
}

}  // namespace cuspid::os
