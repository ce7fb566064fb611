#include "kernel/image.hpp"

#include <cstring>

#include "common/text.hpp"

namespace cuspid::cpu {
namespace {

constexpr std::string_view image_magic = "\177CUSPCPU";

struct ImageHeader {
  char magic[image_magic.size()];
  std::uint32_t format;
  std::uint32_t checksum;
  std::uint64_t size;
};

ImageHeader header_at(const void* data) {
  ImageHeader header{};
  std::memcpy(&header, data, sizeof header);
  return header;
}

constexpr std::pair<std::string_view, std::vector<MemoryMap::Part> MemoryMap::*> part_kinds[] = {
    {"global", &MemoryMap::global}, {"shared", &MemoryMap::shared}, {"built-in", &MemoryMap::built_in}};

std::string write_memory_map(const MemoryMap& map) {
  std::string text = text_of("map ", map.code_size, ' ', map.constant_size, ' ', map.thread_local_size, '\n');
  if (!map.has_structs) text += "no-structs\n";
  for (const auto& [kind, parts] : part_kinds) {
    for (const MemoryMap::Part& part : map.*parts)
      text += text_of(kind, ' ', part.symbol, ' ', part.begin, ' ', part.size, '\n');
  }
  return text;
}

std::string write_manifest(const Manifest& manifest) {
  std::string text = text_of(manifest.bind, '\n');
  for (const KernelCode& kernel : manifest.kernels) {
    text += text_of("kernel ", kernel.symbol, ' ', kernel.function, ' ', kernel.record, ' ',
                    kernel.static_shared_size, ' ', kernel.max_block_size, '\n');
    for (const auto& [offset, size] : kernel.parameters)
      text += text_of("parameter ", offset, ' ', size, '\n');
  }
  for (const auto& [symbol, offset, size] : manifest.variables) {
    text += text_of("variable ", symbol, ' ', offset, ' ', size, '\n');
  }
  return manifest.memory_map ? text + write_memory_map(*manifest.memory_map) : text;
}

Manifest read_manifest(std::string_view text) {
  std::istringstream lines{std::string(text)};
  lines.imbue(std::locale::classic());
  Manifest manifest;
  lines >> manifest.bind;
  for (std::string word; lines >> word;) {
    if (word == "kernel") {
      KernelCode& kernel = manifest.kernels.emplace_back();
      lines >> kernel.symbol >> kernel.function >> kernel.record >> kernel.static_shared_size >>
          kernel.max_block_size;
    } else if (word == "parameter" && !manifest.kernels.empty()) {
      ParameterLayout& parameter = manifest.kernels.back().parameters.emplace_back();
      lines >> parameter.offset >> parameter.size;
    } else if (word == "variable") {
      VariablePlace& variable = manifest.variables.emplace_back();
      lines >> variable.symbol >> variable.offset >> variable.size;
    } else if (word == "map") {
      MemoryMap& map = manifest.memory_map.emplace();
      lines >> map.code_size >> map.constant_size >> map.thread_local_size;
    } else if (word == "no-structs" && manifest.memory_map) {
      manifest.memory_map->has_structs = false;
    } else if (const auto* kind =
                   std::ranges::find(part_kinds, word, [](const auto& each) { return each.first; });
               kind != std::end(part_kinds) && manifest.memory_map) {
      MemoryMap::Part& part = (*manifest.memory_map.*kind->second).emplace_back();
      lines >> part.symbol >> part.begin >> part.size;
    } else {
      throw BadImage(text_of("the CPU device's image lists an unknown entry '", word, "'"));
    }
  }
  return manifest;
}

}  // namespace

std::uint32_t checksum_of(std::string_view bytes) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return hash;
}

bool is_image(const void* data) noexcept {
  return std::strncmp(static_cast<const char*>(data), image_magic.data(), image_magic.size()) == 0;
}

std::string_view image_at(const void* data) noexcept {
  return {static_cast<const char*>(data), header_at(data).size};
}

std::string make_image(const ImageParts& parts) {
  const std::string body = (write_manifest(parts.manifest) + '\0').append(parts.shared_object);
  ImageHeader header{{}, image_format, checksum_of(body), sizeof(ImageHeader) + body.size()};
  image_magic.copy(header.magic, sizeof header.magic);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + body;
}

ImageParts read_image(std::string_view image) {
  if (image.size() < sizeof(ImageHeader) || !image.starts_with(image_magic)) {
    throw BadImage("the code is not an image of the CPU device");
  }
  const ImageHeader header = header_at(image.data());
  if (header.format < 1 || header.format > image_format) {
    throw BadImage(text_of("the CPU device's image has format ", header.format,
                           ", but this release reads formats 1 to ", image_format,
                           "; compile the source again"));
  }
  const std::string_view body = image.substr(sizeof header);
  const std::size_t manifest_size = body.find('\0');
  if (header.size != image.size() || header.checksum != checksum_of(body) ||
      manifest_size == std::string_view::npos) {
    throw BadImage("the CPU device's image is damaged; compile the source again");
  }
  return {read_manifest(body.substr(0, manifest_size)), body.substr(manifest_size + 1)};
}

}  // namespace cuspid::cpu
