#include "cuspid/graphics_resource.hpp"

#include <atomic>
#include <mutex>

#include "base/release.hpp"
#include "cuspid/native/text.hpp"
#include "loader/entries/graphics.hpp"
#include "memory/allocation.hpp"
#include "order/exchange.hpp"

namespace cuspid {

struct detail::GraphicsState {
  Context context;
  bool is_image;
  CUgraphicsResource handle = nullptr;

  std::mutex mutex{};
  /// Which mapping is in force. One that unmap() has ended must not end its successor.
  std::atomic<const void*> mapping = nullptr;
  std::optional<Stream> mapped_on = {};
  std::weak_ptr<const void> mapped = {};  // The allocation that stands for that mapping.

  ~GraphicsState() {
    if (handle != nullptr)
      release_in(context, "releasing a GraphicsResource",
                 [this] { CUSPID_CU(cuGraphicsUnregisterResource, handle); });
  }

  /// Needs the mutex.
  void unmap(CUstream stream) {
    const ContextScope scope(context);
    CUSPID_CU(cuGraphicsUnmapResources, 1, &handle, stream);
    mapping = nullptr;
  }
};

namespace {

using detail::GraphicsState;

/// As the resource of a Buffer, it learns on which stream that Buffer was closed.
class Mapping final : public MemoryResource {
 public:
  explicit Mapping(const GraphicsResource& resource) : resource_(resource) {}

  /// Maps the resource for as long as the result lives.
  Buffer allocate(std::size_t /*size*/, const Stream& stream) override {
    GraphicsState& state = resource_.state();
    const detail::ContextScope scope(state.context);
    const Stream ordered_on = stream.bound();
    const std::scoped_lock lock(state.mutex);
    if (state.mapping != nullptr) throw std::runtime_error("the GraphicsResource is already mapped");
    CUSPID_CU(cuGraphicsMapResources, 1, &state.handle, ordered_on.native());
    state.mapping = this;
    state.mapped_on = ordered_on;
    CUdeviceptr data = 0;
    std::size_t size = 0;
    if (!state.is_image) {
      if (const CUresult status =
              CUSPID_CU_STATUS(cuGraphicsResourceGetMappedPointer, &data, &size, state.handle)) {
        state.unmap(ordered_on.native());
        native::throw_driver_error(status, "cuGraphicsResourceGetMappedPointer");
      }
    }
    Buffer mapped = Buffer::adopt(reinterpret_cast<void*>(data), size, shared_from_this(), ordered_on);
    mapped.state().free_mode = detail::FreeMode::joining;
    state.mapped = mapped.share();
    return mapped;
  }

  void deallocate(void* /*data*/, std::size_t /*size*/, const Stream& stream) override {
    GraphicsState& state = resource_.state();
    const std::scoped_lock lock(state.mutex);
    if (state.mapping == this) state.unmap(stream.checked_native());
  }

  [[nodiscard]] bool is_device_accessible() const override { return true; }
  [[nodiscard]] bool is_host_accessible() const override { return false; }
  [[nodiscard]] int device_id() const override { return resource_.state().context.device().ordinal(); }

 private:
  GraphicsResource resource_;
};

unsigned register_flags(const GraphicsFlags& flags) {
  if (flags.read_only && flags.write_discard)
    throw std::invalid_argument("the register flags read_only and write_discard exclude each other");
  unsigned bits = CU_GRAPHICS_REGISTER_FLAGS_NONE;
  if (flags.read_only) bits |= CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY;
  if (flags.write_discard) bits |= CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD;
  if (flags.surface_load_store) bits |= CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST;
  if (flags.texture_gather) bits |= CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER;
  return bits;
}

/// `target` is set for an image.
GraphicsResource register_gl_object(unsigned name, std::optional<unsigned> target, const GraphicsFlags& flags,
                                    const Device& device) {
  const unsigned bits = register_flags(flags);
  const auto state = std::make_shared<GraphicsState>(device.context(), target.has_value());
  const detail::ContextScope scope(state->context);
  CUgraphicsResource handle = nullptr;
  const CUresult status = target ? CUSPID_CU_STATUS(cuGraphicsGLRegisterImage, &handle, name, *target, bits)
                                 : CUSPID_CU_STATUS(cuGraphicsGLRegisterBuffer, &handle, name, bits);
  const std::string action = concat("registering OpenGL ", target ? "image " : "buffer ", name);
  if (status == CUDA_ERROR_INVALID_GRAPHICS_CONTEXT || status == CUDA_ERROR_OPERATING_SYSTEM ||
      status == CUDA_ERROR_UNKNOWN) {
    detail::throw_status(status,
                         action + " needs an OpenGL context of NVIDIA's driver current in this thread");
  }
  detail::check(status, action.c_str());
  return {state, state->handle = handle};
}

}  // namespace

GraphicsResource GraphicsResource::from_gl_buffer(unsigned buffer, const GraphicsFlags& flags,
                                                  const Device& device) {
  return register_gl_object(buffer, std::nullopt, flags, device);
}

GraphicsResource GraphicsResource::from_gl_image(unsigned image, unsigned target, const GraphicsFlags& flags,
                                                 const Device& device) {
  return register_gl_object(image, target, flags, device);
}

Buffer GraphicsResource::map(const Stream& stream) const {
  if (state().is_image)
    detail::throw_status(CUDA_ERROR_NOT_MAPPED_AS_POINTER, "an image has no address; map it with map_array");
  return std::make_shared<Mapping>(*this)->allocate(0, stream);
}

OpaqueArray GraphicsResource::map_array(const Stream& stream, unsigned layer, unsigned level) const {
  if (!state().is_image)
    detail::throw_status(CUDA_ERROR_NOT_MAPPED_AS_ARRAY, "a buffer is no array; map it with map");
  const Buffer mapped = std::make_shared<Mapping>(*this)->allocate(0, stream);
  const detail::ContextScope scope(state().context);
  CUarray array = nullptr;
  detail::check(CUSPID_CU_STATUS(cuGraphicsSubResourceGetMappedArray, &array, native(), layer, level),
                concat("mapping layer ", layer, ", level ", level, " of an image").c_str());
  return OpaqueArray::from_native(array, state().context, mapped.share());
}

void GraphicsResource::unmap(const std::optional<Stream>& stream) const {
  Owner mapped;  // Dropping it takes the mutex.
  const std::scoped_lock lock(state().mutex);
  if (!is_mapped()) throw std::runtime_error("the GraphicsResource is not mapped");
  const Stream& ordered_on = stream ? *stream : *state().mapped_on;
  mapped = state().mapped.lock();
  detail::Usage* usage = mapped ? &detail::Allocation::of(mapped).usage : nullptr;
  detail::order_before({.owner = &mapped, .usage = usage}, ordered_on);
  state().unmap(ordered_on.checked_native());
  if (usage != nullptr) usage->revoke("the memory belongs to a GraphicsResource that has been unmapped");
}

bool GraphicsResource::is_mapped() const { return !is_closed() && state().mapping != nullptr; }

}  // namespace cuspid
