"""Rotates an RGBA image by sampling it through a texture. Needs a GPU."""

import numpy as np

import cuspid
from cuspid.core import Device
from cuspid.core.texture import OpaqueArrayOptions, ResourceDescriptor, TextureObjectOptions

rotate = cuspid.compile("""
__global__ void rotate(cudaTextureObject_t image, float* out, float angle) {
  const float u = (threadIdx.x + 0.5f) / blockDim.x - 0.5f, v = (blockIdx.x + 0.5f) / gridDim.x - 0.5f;
  const float sine = sinf(angle), cosine = cosf(angle);
  reinterpret_cast<float4*>(out)[blockIdx.x * blockDim.x + threadIdx.x] =
      tex2D<float4>(image, u * cosine - v * sine + 0.5f, u * sine + v * cosine + 0.5f);
}""").get_kernel("rotate")

device = Device()
pixels = np.random.default_rng(0).integers(0, 256, (256, 256, 4), np.uint8)
array = device.create_opaque_array(OpaqueArrayOptions(shape=(256, 256), format="uint8", num_channels=4))
array.copy_from(pixels, stream=device.default_stream)
sampling = TextureObjectOptions("border", "linear", "normalized_float", normalized_coords=True)
image = device.create_texture_object(resource=ResourceDescriptor.from_opaque_array(array), options=sampling)

out = cuspid.empty(pixels.shape, np.float32)
rotate(image, out, np.pi / 2, grid=256, block=256)
np.testing.assert_allclose(cuspid.to_host(out), np.rot90(pixels) / 255, atol=1 / 128)
print("rotated", pixels.shape)
