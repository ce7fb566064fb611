// cuspid.bindings._capsules: the C functions that extensions compiled against NVIDIA's Cython API import.
// Each finds its entry point at its first call, so importing them needs no library.

#include <Python.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <string_view>

#include "common/gil.hpp"

namespace {

using Word = std::uint64_t;

template <std::size_t Size>
struct Bytes {
  unsigned char bytes[Size];
};

struct Entry {
  const char* module;
  const char* symbol;
  int legacy_version;
  int per_thread_version;
  std::int64_t failure;  ///< The result that makes the caller look for a Python error.
};

/// Null, with a Python error set, if the library or the function is missing.
[[gnu::cold, gnu::noinline]] void* resolve(const Entry& entry) {
  return cuspid::python::locked([&] {
    static constinit PyObject* symbols =
        nullptr;  // Kept for destructors that run when nothing can be imported.
    if (symbols == nullptr) symbols = PyImport_ImportModule("cuspid.bindings._internal._symbols");
    PyObject* found = symbols == nullptr
                          ? nullptr
                          : PyObject_CallMethod(symbols, "require", "ssii", entry.module, entry.symbol,
                                                entry.legacy_version, entry.per_thread_version);
    void* address = found != nullptr ? PyLong_AsVoidPtr(found) : nullptr;
    Py_XDECREF(found);
    return address;
  });
}

struct Capsule {
  Entry entry;
  const char* name;
  const char* type;
  void* function;
};

extern const Capsule capsules[];

/// As in the engine, every integer and pointer travels like a word.
template <std::size_t Index, class Signature>
struct Forward;

template <std::size_t Index, class... Types>
struct Forward<Index, void(Types...)> {
  static Word call(Types... arguments) {
    static constinit void* known = nullptr;
    void* address = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
    if (address == nullptr) [[unlikely]] {
      address = resolve(capsules[Index].entry);
      if (address == nullptr) return capsules[Index].entry.failure;
      __atomic_store_n(&known, address, __ATOMIC_RELEASE);
    }
    return reinterpret_cast<Word (*)(Types...)>(address)(arguments...);
  }
};

cudaError_t local_runtime_version(int* version) {
  void* address = resolve({"local runtime", "cudaRuntimeGetVersion", 0, 0, 0});
  if (address == nullptr) return cudaErrorCallRequiresNewerDriver;
  return reinterpret_cast<decltype(&cudaRuntimeGetVersion)>(address)(version);
}

template <class Struct, class... Fields>
Struct filled(Fields... fields) {
  return {fields...};
}

#define OWN_CAPSULE(name, type, function) \
  {{"runtime", name, 0, 0, 0}, name, type, reinterpret_cast<void*>(function)}
// NOLINTBEGIN(bugprone-macro-parentheses): `shape` is a list of parameter types.
#define CAPSULE(index, module, name, type, symbol, legacy, per_thread, failure, shape) \
  {{module, symbol, legacy, per_thread, failure},                                      \
   name,                                                                               \
   type,                                                                               \
   reinterpret_cast<void*>(Forward<index, void shape>::call)},
// NOLINTEND(bugprone-macro-parentheses)

const Capsule capsules[] = {
#include "capsules.inc"
    OWN_CAPSULE("getLocalRuntimeVersion", "cudaError_t (int *)", local_runtime_version),
    OWN_CAPSULE("cudaCreateChannelDesc",
                "struct cudaChannelFormatDesc (int, int, int, int, enum cudaChannelFormatKind)",
                (filled<cudaChannelFormatDesc, int, int, int, int, cudaChannelFormatKind>)),
    OWN_CAPSULE("make_cudaExtent", "struct cudaExtent (size_t, size_t, size_t)",
                (filled<cudaExtent, size_t, size_t, size_t>)),
    OWN_CAPSULE("make_cudaPitchedPtr", "struct cudaPitchedPtr (void *, size_t, size_t, size_t)",
                (filled<cudaPitchedPtr, void*, size_t, size_t, size_t>)),
    OWN_CAPSULE("make_cudaPos", "struct cudaPos (size_t, size_t, size_t)",
                (filled<cudaPos, size_t, size_t, size_t>)),
};

PyObject* capsules_of(PyObject* /*self*/, PyObject* module) {
  const char* wanted = PyUnicode_AsUTF8(module);
  PyObject* table = wanted != nullptr ? PyDict_New() : nullptr;
  for (const Capsule& row : capsules) {
    if (table == nullptr || std::string_view(wanted) != row.entry.module) continue;
    PyObject* capsule = PyCapsule_New(row.function, row.type, nullptr);
    if (capsule == nullptr || PyDict_SetItemString(table, row.name, capsule) != 0) Py_CLEAR(table);
    Py_XDECREF(capsule);
  }
  return table;
}

}  // namespace

PyMODINIT_FUNC PyInit__capsules() {
  static PyMethodDef methods[] = {{"capsules_of", capsules_of, METH_O, "The capsules of a module, by name."},
                                  {}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "cuspid.bindings._capsules",
                                "The C functions that compiled clients of cuda.bindings import.", -1,
                                methods};
  return cuspid::python::declare_free_threaded(PyModule_Create(&definition));
}
