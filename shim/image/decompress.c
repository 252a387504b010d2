// From a stored entry to its code, and from code to its kernels.
#include <limits.h>
#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

#include "image/bytes.h"
#include "image/formats.h"

static bool reserve_buffers(cg_decompressor *decompressor, const cg_entry *entry) {
  if (entry->decompressed_size >= decompressor->capacity) {
    free(decompressor->data); // realloc would copy what is no longer needed
    decompressor->data = malloc(entry->decompressed_size + 1);
    decompressor->capacity = decompressor->data ? entry->decompressed_size + 1 : 0;
  }
  if (entry->compression == CG_ZSTD && !decompressor->zstd)
    decompressor->zstd = ZSTD_createDCtx();
  return decompressor->data && (entry->compression != CG_ZSTD || decompressor->zstd);
}

static bool decompress_payload(const cg_entry *entry, cg_decompressor *decompressor) {
  cg_bytes stored = entry->stored;
  size_t size = entry->decompressed_size;
  if (entry->compression == CG_ZSTD)
    return ZSTD_decompressDCtx(decompressor->zstd, decompressor->data, size, stored.data,
                               stored.size) == size;
  return stored.size <= INT_MAX &&
         LZ4_decompress_safe((const char *)stored.data, (char *)decompressor->data,
                             (int)stored.size, (int)size) == (int)size;
}

bool cg_decompress_entry(const cg_entry *entry, cg_decompressor *decompressor, cg_bytes *code,
                         cg_message *why) {
  *code = entry->stored;
  if (entry->compression == CG_UNREADABLE)
    return CG_REFUSE(why, "the code is scrambled, or compressed with neither LZ4 nor zstd");
  if (entry->compression != CG_PLAIN) {
    if (!reserve_buffers(decompressor, entry))
      return CG_REFUSE(why, "no memory to decompress %zu bytes of code", entry->decompressed_size);
    if (!decompress_payload(entry, decompressor))
      return CG_REFUSE(why, "a fatbin is damaged: its %s data does not decompress",
                       entry->compression == CG_ZSTD ? "zstd" : "LZ4");
    *code = (cg_bytes){decompressor->data, entry->decompressed_size};
  }
  if (entry->code.kind == CG_CODE_PTX)
    *code = cg_truncate_at_nul(*code);
  return true;
}

void cg_decompressor_free(cg_decompressor *decompressor) {
  free(decompressor->data);
  ZSTD_freeDCtx(decompressor->zstd);
  *decompressor = (cg_decompressor){0};
}

bool cg_visit_code_kernels(cg_code_kind kind, cg_bytes code, cg_kernel_visitor *visit,
                           void *context, cg_message *why) {
  cg_elf cubin;
  if (kind == CG_CODE_CUBIN)
    return cg_elf_open(code, &cubin, why) && cg_visit_cubin_kernels(&cubin, visit, context, why);
  if (kind == CG_CODE_PTX)
    cg_visit_ptx_kernels(code, visit, context);
  return true;
}
