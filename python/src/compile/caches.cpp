#include "compile/area.hpp"

namespace cuspid::python {
namespace {

/// cuspid.core.utils._caches knows how each kind of ProgramCacheResource holds an entry.
class PythonCache final : public ProgramCache {
 public:
  explicit PythonCache(nb::object store) : store_(std::move(store)) {}

  std::optional<CacheEntry> get(std::string_view key) override {
    return locked([&]() -> std::optional<CacheEntry> {
      const nb::object entry = store_.attr("get")(to_bytes(key));
      if (entry.is_none()) return std::nullopt;
      return CacheEntry{bytes_argument(entry[0]), bytes_argument(entry[1])};
    });
  }

  void put(std::string_view key, const CacheEntry& entry) override {
    static constinit Imported save("cuspid.core.utils._caches", "save_compiled");
    locked([&] { (*save)(store_, to_bytes(key), to_bytes(entry.value), to_bytes(entry.notes)); });
  }

 private:
  nb::object store_;
};

nb::object entry_tuple(const std::optional<CacheEntry>& entry) {
  return entry ? nb::object(nb::make_tuple(to_bytes(entry->value), to_bytes(entry->notes))) : nb::none();
}

std::optional<std::uint64_t> size_cap_argument(nb::handle size) {
  if (size.is_none()) return std::nullopt;
  const std::int64_t bytes = whole_argument(size, "max_size_bytes");
  if (bytes <= 0) fail<std::invalid_argument>("max_size_bytes must be positive or None, got ", bytes);
  return bytes;
}

void bind_caches(nb::module_& m) {
  nb::class_<BoundedCache>(m, "BoundedCache")
      .def("get",
           [](BoundedCache& self, nb::handle key) {
             return entry_tuple(unlocked([&, name = bytes_argument(key)] { return self.get(name); }));
           })
      .def("put",
           [](BoundedCache& self, nb::handle key, nb::handle value, nb::handle notes) {
             unlocked([&, name = bytes_argument(key),
                       entry = CacheEntry{bytes_argument(value), bytes_argument(notes)}] {
               self.put(name, entry);
             });
           })
      .def("erase",
           [](BoundedCache& self, nb::handle key) {
             return unlocked([&, name = bytes_argument(key)] { return self.erase(name); });
           })
      .def("clear", [](BoundedCache& self) { unlocked([&] { self.clear(); }); })
      .def("usage",
           [](const BoundedCache& self) {
             const auto usage = unlocked([&] { return self.usage(); });
             return nb::make_tuple(usage.entries, usage.bytes);
           })
      .def_prop_ro("max_size", &BoundedCache::max_size);
  nb::class_<MemoryCache, BoundedCache>(m, "MemoryCache")
      .def(
          "__init__",
          [](MemoryCache* self, nb::handle cap) { new (self) MemoryCache(size_cap_argument(cap)); },
          "max_size"_a.none());
  nb::class_<DiskCache, BoundedCache>(m, "DiskCache")
      .def(
          "__init__",
          [](DiskCache* self, nb::handle path, nb::handle cap) {
            using Path = std::filesystem::path;
            new (self)
                DiskCache(path.is_none() ? DiskCache::default_folder() : Path(text_argument(path, "path")),
                          size_cap_argument(cap));
          },
          "path"_a.none(), "max_size"_a.none())
      .def_prop_ro("folder", [](const DiskCache& self) {
        return nb::steal(PyUnicode_DecodeFSDefault(self.folder().c_str()));
      });
  m.def("default_cache", [] { return default_cache().release(); }, nb::rv_policy::take_ownership);
  m.def("cache_entry", [](const ObjectCode& code) { return entry_tuple(CacheEntry::of(code)); });
}

const LazyArea caches_area("caches", bind_caches);

}  // namespace

std::unique_ptr<ProgramCache> cache_argument(nb::handle cache) {
  static constinit Imported store_of("cuspid.core.utils._caches", "store_of");
  return std::make_unique<PythonCache>((*store_of)(cache));
}

}  // namespace cuspid::python
