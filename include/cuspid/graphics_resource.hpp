#pragma once

#include <optional>

#include "cuspid/opaque_array.hpp"

struct CUgraphicsResource_st;

namespace cuspid {

namespace detail {
struct GraphicsState;
}

/// What CUDA will do with a resource.
struct GraphicsFlags {
  bool read_only = false;
  bool write_discard = false;       ///< It overwrites everything, and reads nothing.
  bool surface_load_store = false;  ///< For images only, like the next.
  bool texture_gather = false;
};

/// An OpenGL buffer or image that kernels can use while it is mapped, during which OpenGL must leave it
/// alone. Every call, and its release, needs the OpenGL context current in the calling thread.
class CUSPID_API GraphicsResource
    : public Handle<GraphicsResource, detail::GraphicsState, CUgraphicsResource_st*> {
 public:
  static constexpr const char* class_name = "GraphicsResource";
  using Handle::Handle;

  static GraphicsResource from_gl_buffer(unsigned buffer, const GraphicsFlags& flags = {},
                                         const Device& device = Device());
  /// `target` is OpenGL's name for the kind of image, such as GL_TEXTURE_2D or GL_RENDERBUFFER.
  static GraphicsResource from_gl_image(unsigned image, unsigned target, const GraphicsFlags& flags = {},
                                        const Device& device = Device());

  /// Hands a buffer to the work queued on `stream` from now on. The result's last copy unmaps it.
  [[nodiscard]] Buffer map(const Stream& stream) const;
  /// The same for one layer or cube face, and one mipmap level, of an image.
  [[nodiscard]] OpaqueArray map_array(const Stream& stream, unsigned layer = 0, unsigned level = 0) const;
  /// Hands it back after the work on `stream`, by default the one it was mapped on. Whatever was mapped must
  /// not be used again.
  void unmap(const std::optional<Stream>& stream = std::nullopt) const;

  [[nodiscard]] bool is_mapped() const;
};

}  // namespace cuspid
