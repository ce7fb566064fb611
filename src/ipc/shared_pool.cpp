// Pools and their buffers, shared between processes.

#include <bit>

#include "cuspid/native/text.hpp"
#include "memory/pool_state.hpp"
#include "os/descriptor.hpp"

namespace cuspid {
namespace {

void require_ipc(const MemoryPool& pool) {
  if (!pool.is_ipc_enabled()) throw std::runtime_error("Memory resource is not IPC-enabled");
}

template <class Value>
Value pointer_attribute(const void* data, CUpointer_attribute attribute) {
  Value value{};
  void* destination = &value;
  CUSPID_CU(cuPointerGetAttributes, 1, &attribute, &destination, detail::device_pointer(data));
  return value;
}

/// Maps an allocation, or counts one more buffer of it. The caller holds the lock.
void* map_allocation(detail::PoolState& pool, const IpcPayload& payload) {
  auto known = pool.import_addresses.find(payload);
  if (known == pool.import_addresses.end()) {
    auto shared = std::bit_cast<CUmemPoolPtrExportData>(payload);
    CUdeviceptr address = 0;
    CUSPID_CU(cuMemPoolImportPointer, &address, pool.handle, &shared);
    void* data = reinterpret_cast<void*>(address);
    const auto size = pointer_attribute<std::size_t>(data, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
    pool.imports.try_emplace(data, size).first->second.payloads.push_back(payload);
    known = pool.import_addresses.emplace(payload, data).first;
  }
  ++pool.imports.at(known->second).buffers;
  return known->second;
}

}  // namespace

IpcAllocationHandle::~IpcAllocationHandle() { const os::Descriptor closed(descriptor_); }

std::unique_ptr<detail::PoolState> detail::PoolState::import(const IpcAllocationHandle& shared,
                                                             Location location) {
  auto state = std::make_unique<PoolState>(Origin::imported, location, true);
  const ContextScope scope(
      (location.kind == Location::Kind::device ? Device(location.id) : Device()).context());
  CUmemoryPool pool = nullptr;
  CUSPID_CU(cuMemPoolImportFromShareableHandle, &pool, reinterpret_cast<void*>(std::intptr_t{shared.get()}),
            CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
  state->handle = pool;
  return state;
}

void detail::PoolState::release_import(void* data, const Stream& stream) {
  const std::scoped_lock lock(import_mutex);
  const auto found = imports.find(data);
  if (found == imports.end())
    fail<std::invalid_argument>(native::hex(data), " was not imported from this pool");
  if (ImportedAllocation& shared = found->second; --shared.buffers > 0) {
    std::erase_if(shared.last_uses, [](const Event& use) { return use.is_done(); });
    return shared.last_uses.push_back(stream.record());
  }
  const auto last = imports.extract(found);
  for (const IpcPayload& payload : last.mapped().payloads) import_addresses.erase(payload);
  for (const Event& use : last.mapped().last_uses) stream.wait(use);
  MemoryPool::free(data, stream);
  std::erase_if(import_frees, [](const Event& freed) { return freed.is_done(); });
  import_frees.push_back(stream.record());
}

IpcAllocationHandle MemoryPool::export_handle() const {
  require_ipc(*this);
  int descriptor = -1;
  CUSPID_CU(cuMemPoolExportToShareableHandle, &descriptor, native(), CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
            0);
  return IpcAllocationHandle(descriptor);
}

IpcBufferDescriptor MemoryPool::export_buffer(const Buffer& buffer) const {
  require_ipc(*this);
  void* data = buffer.state().data;
  buffer.note_address_taken();
  const std::uint64_t offset = detail::device_pointer(buffer.native()) - detail::device_pointer(data);
  if (data == nullptr) return {{}, 0, 0};
  if (is_mapped()) {
    const std::scoped_lock lock(state_->import_mutex);
    const auto found = state_->imports.find(data);
    if (found == state_->imports.end())
      throw std::invalid_argument("the buffer was not imported from this pool");
    return {found->second.payloads.front(), buffer.size(), offset};
  }
  CUmemPoolPtrExportData shared{};
  CUSPID_CU(cuMemPoolExportPointer, &shared, detail::device_pointer(data));
  return {std::bit_cast<IpcPayload>(shared), buffer.size(), offset};
}

Buffer MemoryPool::import_buffer(const IpcBufferDescriptor& descriptor, const Stream& stream) {
  require_ipc(*this);
  auto self = shared_from_this();
  if (descriptor.size == 0) return Buffer::adopt(nullptr, 0, std::move(self), stream);
  if (!is_mapped())
    throw std::runtime_error("a buffer can be imported only in another process than its exporter");
  const detail::ContextScope scope(stream.context());
  const native::HostUnlocked unlocked;
  std::unique_lock lock(state_->import_mutex);
  void* data = map_allocation(*state_, descriptor.payload);
  const std::size_t extent = state_->imports.at(data).size;
  lock.unlock();
  const Buffer whole = detail::adopt(data, extent, std::move(self), stream.bound(), nullptr);
  whole.note_address_taken();
  if (descriptor.offset > extent || descriptor.size > extent - descriptor.offset) {
    fail<std::invalid_argument>("the descriptor names ", descriptor.size, " bytes from ", descriptor.offset,
                                ", which exceeds the mapped allocation extent of ", extent, " bytes");
  }
  return whole.slice(descriptor.offset, descriptor.size);
}

}  // namespace cuspid
