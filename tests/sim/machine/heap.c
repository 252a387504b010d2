#include "heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../support.h"

// Large regions are mapped, so that pages that nothing touches cost nothing.
enum { ALIGNMENT = 256, LARGE = 1 << 16 };

static sim_region *regions; // by address
static size_t region_count;

static size_t find_next_region(uintptr_t address) {
  size_t low = 0, high = region_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (regions[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void insert_region(sim_region region) {
  size_t offset = find_next_region(region.start);
  (void)SIM_APPEND(regions, region_count);
  memmove(&regions[offset + 1], &regions[offset], (region_count - 1 - offset) * sizeof *regions);
  regions[offset] = region;
}

static void release_region(size_t offset) {
  sim_region region = regions[offset];
  memmove(&regions[offset], &regions[offset + 1], (--region_count - offset) * sizeof *regions);
  if (region.is_borrowed)
    return;
  if (region.size >= LARGE)
    munmap((void *)region.start, region.size);
  else
    free((void *)region.start);
}

static void *allocate_zeroed(size_t size) {
  if (size >= LARGE) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return pages == MAP_FAILED ? nullptr : pages;
  }
  void *bytes = aligned_alloc(ALIGNMENT, cg_round_up(size + 1, ALIGNMENT));
  return bytes ? memset(bytes, 0, size) : nullptr;
}

void *sim_heap_allocate(size_t size, const void *owner) {
  void *start = allocate_zeroed(size);
  if (start)
    insert_region((sim_region){(uintptr_t)start, size, owner, false});
  return start;
}

void sim_heap_borrow(void *start, size_t size, const void *owner) {
  insert_region((sim_region){(uintptr_t)start, size, owner, true});
}

bool sim_heap_free(uintptr_t start) {
  size_t after = find_next_region(start);
  if (!after || regions[after - 1].start != start)
    return false;
  release_region(after - 1);
  return true;
}

void sim_heap_free_all(const void *owner) {
  for (size_t offset = region_count; offset--;)
    if (regions[offset].owner == owner)
      release_region(offset);
}

const sim_region *sim_heap_find(uintptr_t address, size_t size) {
  size_t after = find_next_region(address);
  if (!after)
    return nullptr;
  const sim_region *region = &regions[after - 1];
  return size <= region->size && address - region->start <= region->size - size ? region : nullptr;
}
