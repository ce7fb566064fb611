// Advice and prefetches are checked and remembered for each page, so that they can be read back.

#include <algorithm>
#include <bit>

#include "context/capture.hpp"
#include "driver/entry.hpp"
#include "driver/settings.hpp"
#include "memory/batch.hpp"
#include "memory/pool.hpp"

namespace cuspid::cpu::driver {
namespace {

constexpr std::size_t advice_page_size = 4096;

std::span<PageAdvice> managed_pages(CUdeviceptr address, std::size_t size) {
  Allocation* allocation = find_allocation(address);
  require(allocation != nullptr && allocation->origin.kind == MemoryKind::managed, as_pointer(address),
          " is not managed memory");
  require(size > 0, "the size must not be 0");
  allocation->check_range(address, size);
  // Counted from the allocation's start, which on a GPU is that of a page.
  const std::size_t offset = address - allocation->address();
  const Pool* pool = allocation->origin.pool.get();
  allocation->advice.resize((allocation->size - 1) / advice_page_size + 1,
                            {.preferred = pool != nullptr ? pool->properties.location : CUmemLocation{}});
  const auto first = allocation->advice.begin();
  return {first + static_cast<std::ptrdiff_t>(offset / advice_page_size),
          first + static_cast<std::ptrdiff_t>((offset + size - 1) / advice_page_size + 1)};
}

CUmemLocation location_of_device(CUdevice device) {
  return {.type = device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,
          .id = device};
}

CUdevice device_of_location(const CUmemLocation& location) {
  if (location.type == CU_MEM_LOCATION_TYPE_INVALID) return CU_DEVICE_INVALID;
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

std::uint32_t accessor_bit(const CUmemLocation& location) {
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE || location.type == CU_MEM_LOCATION_TYPE_HOST,
          "only a device or the host as a whole can be named as an accessor");
  return 1U << (device_of_location(checked_location(location)) + 1);
}

/// The location that all pages have, or an invalid one.
CUmemLocation common_location(std::span<const PageAdvice> pages, CUmemLocation PageAdvice::* field) {
  const CUmemLocation first = pages.front().*field;
  const bool agree = std::ranges::all_of(pages, [&](const PageAdvice& page) {
    return (page.*field).type == first.type && (page.*field).id == first.id;
  });
  return agree ? first : CUmemLocation{};
}

void list_accessors(std::span<const PageAdvice> pages, std::span<int> devices) {
  std::uint32_t common = ~0U;
  for (const PageAdvice& page : pages) common &= page.accessed_by;
  for (int& device : devices) {
    device = common != 0 ? std::countr_zero(common) - 1 : CU_DEVICE_INVALID;
    common &= common - 1;
  }
}

int range_attribute(std::span<const PageAdvice> pages, CUmem_range_attribute attribute) {
  const CUmemLocation preferred = common_location(pages, &PageAdvice::preferred);
  const CUmemLocation prefetched = common_location(pages, &PageAdvice::last_prefetch);
  switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: return std::ranges::all_of(pages, &PageAdvice::read_mostly);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: return device_of_location(preferred);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: return preferred.type;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: return preferred.id;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: return device_of_location(prefetched);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: return prefetched.type;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: return prefetched.id;
    default: fail(CUDA_ERROR_INVALID_VALUE, "there is no range attribute ", attribute);
  }
}

void check_migration(CUstream handle, unsigned long long flags) {
  refuse_if_capturing(stream_for_work(handle), "moving managed memory");
  require(flags == 0, "the flags are ", flags, ", but must be 0");
}

}  // namespace

CPU_ENTRY(cuMemAdvise, 12020, CUdeviceptr address, std::size_t size, CUmem_advise advice,
          CUmemLocation location) {
  check_unsafe_call("advising on managed memory");
  const auto pages = managed_pages(address, size);
  if (find_allocation(address)->origin.pool && settings().driver_version == 13000) {
    fail(CUDA_ERROR_NOT_SUPPORTED, "a driver for CUDA 13.0 takes no advice on memory from a managed pool");
  }
  for (PageAdvice& page : pages) {
    switch (advice) {
      case CU_MEM_ADVISE_SET_READ_MOSTLY: page.read_mostly = true; break;
      case CU_MEM_ADVISE_UNSET_READ_MOSTLY: page.read_mostly = false; break;
      case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: page.preferred = checked_location(location); break;
      case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: page.preferred = {}; break;
      case CU_MEM_ADVISE_SET_ACCESSED_BY: page.accessed_by |= accessor_bit(location); break;
      case CU_MEM_ADVISE_UNSET_ACCESSED_BY: page.accessed_by &= ~accessor_bit(location); break;
      default: fail(CUDA_ERROR_INVALID_VALUE, "there is no advice ", advice);
    }
  }
}

CPU_ENTRY(cuMemAdvise, 8000, CUdeviceptr address, std::size_t size, CUmem_advise advice, CUdevice device) {
  cuMemAdvise_v12020(address, size, advice, location_of_device(device));
}

CPU_ENTRY(cuMemPrefetchAsync, 12020, CUdeviceptr address, std::size_t size, CUmemLocation location,
          unsigned flags, CUstream stream) {
  check_migration(stream, flags);
  for (PageAdvice& page : managed_pages(address, size)) page.last_prefetch = checked_location(location);
}

CPU_ENTRY(cuMemPrefetchAsync, 8000, CUdeviceptr address, std::size_t size, CUdevice device, CUstream stream) {
  cuMemPrefetchAsync_v12020(address, size, location_of_device(device), 0, stream);
}

// Discarded memory may keep its contents, so checking the call is all there is to do.
CPU_ENTRY(cuMemDiscardBatchAsync, 13000, CUdeviceptr* addresses, std::size_t* sizes, std::size_t count,
          unsigned long long flags, CUstream stream) {
  check_migration(stream, flags);
  require(!find_stream(stream).is_legacy(), "a batch cannot go on the legacy default stream");
  require(count > 0, "the batch is empty");
  for (std::size_t i = 0; i < count; ++i) managed_pages(items(addresses, count)[i], items(sizes, count)[i]);
}

CPU_ENTRY(cuMemPrefetchBatchAsync, 13000, CUdeviceptr* addresses, std::size_t* sizes, std::size_t count,
          CUmemLocation* locations, std::size_t* firsts, std::size_t location_count, unsigned long long flags,
          CUstream stream) {
  cuMemDiscardBatchAsync_v13000(addresses, sizes, count, flags, stream);
  const std::vector<CUmemLocation> targets = spread(items(locations, location_count), firsts, count);
  for (std::size_t i = 0; i < count; ++i)
    cuMemPrefetchAsync_v12020(addresses[i], sizes[i], targets[i], 0, stream);
}

CPU_ENTRY(cuMemDiscardAndPrefetchBatchAsync, 13000, CUdeviceptr* addresses, std::size_t* sizes,
          std::size_t count, CUmemLocation* locations, std::size_t* firsts, std::size_t location_count,
          unsigned long long flags, CUstream stream) {
  cuMemPrefetchBatchAsync_v13000(addresses, sizes, count, locations, firsts, location_count, flags, stream);
}

CPU_ENTRY(cuMemRangeGetAttribute, 8000, void* value, std::size_t value_size, CUmem_range_attribute attribute,
          CUdeviceptr address, std::size_t size) {
  const auto pages = managed_pages(address, size);
  const bool is_list = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
  require(is_list ? value_size > 0 && value_size % sizeof(int) == 0 : value_size == sizeof(int),
          "the attribute does not fit ", value_size, " bytes");
  const auto values = items(static_cast<int*>(value), value_size / sizeof(int));
  if (is_list) return list_accessors(pages, values);
  values[0] = range_attribute(pages, attribute);
}

}  // namespace cuspid::cpu::driver
