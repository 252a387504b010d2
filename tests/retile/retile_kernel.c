// retile_kernel FILE KERNEL X,Y,Z [SETTING=VALUE...]
// Prints the retiled PTX of a kernel in a PTX file, fatbin, cubin or -rdc program, after a comment
// that gives the physical launch. A refusal goes to stderr, with exit status 1. See apply_setting
// for the settings.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/profiles.h"
#include "link_inputs.h"
#include "retile/retile.h"

typedef struct {
  cg_retile_request request;
  cg_shape shape;
  const char *options;
  bool prints_peak;
  bool predicts; // print the result of cg_predict_retile instead of the PTX
} settings;

[[noreturn]] static void exit_with_error(int status, const char *message) {
  (void)fprintf(stderr, "%s\n", message);
  exit(status);
}

static cg_dim3 read_dim3(const char *text) {
  uint32_t sizes[] = {1, 1, 1};
  char *end = nullptr;
  for (size_t i = 0; i < CG_COUNT(sizes) && (!end || *end == ','); i++)
    sizes[i] = (uint32_t)strtoul(end ? end + 1 : text, &end, 10);
  return (cg_dim3){sizes[0], sizes[1], sizes[2]};
}

// Knows every variable but those that say they are missing.
static bool find_variable(void *context, const char *name, uint64_t *address) {
  (void)context;
  *address = 0x7000000000;
  return !strstr(name, "missing");
}

static const cg_device *find_device(const char *name) {
  cg_message why;
  const cg_profile *profile = cg_find_profile(name, &why);
  if (!profile)
    exit_with_error(2, why.text);
  return &profile->device;
}

static void apply_setting(settings *s, const char *name, const char *value) {
  uint32_t number = (uint32_t)strtoul(value, nullptr, 10);
  cg_retile_request *request = &s->request;
  if (!strcmp(name, "device"))
    request->device = find_device(value);
  else if (!strcmp(name, "grid"))
    s->shape.grid = read_dim3(value);
  else if (!strcmp(name, "shared"))
    s->shape.shared_bytes = number;
  else if (!strcmp(name, "predict"))
    s->predicts = true;
  else if (!strcmp(name, "peak"))
    s->prints_peak = true;
  else if (!strcmp(name, "options"))
    s->options = value;
  else if (!strcmp(name, "cooperative"))
    request->cooperative = number;
  else if (!strcmp(name, "clustered"))
    request->clustered = number;
  else if (!strcmp(name, "registers"))
    request->registers = number;
  else if (!strcmp(name, "split"))
    request->force.split_threads = number;
  else if (!strcmp(name, "virtual"))
    request->force.virtual_threads = number;
  else if (!strcmp(name, "coroutines"))
    request->force.coroutines = number;
  else if (!strcmp(name, "cap"))
    request->force.max_registers = number;
  else
    exit_with_error(2, "unknown setting");
}

static cg_ptx_source read_source(const char *path, const settings *s) {
  cg_text file = {0};
  char chunk[4096];
  FILE *stream = fopen(path, "rb");
  if (!stream)
    exit_with_error(2, "cannot open the file");
  for (size_t length; (length = fread(chunk, 1, sizeof chunk, stream));)
    cg_text_append(&file, chunk, length);
  (void)fclose(stream);
  cg_ptx_source source;
  cg_message why;
  cg_bytes bytes = {(const uint8_t *)file.data, file.length};
  link_input_list inputs = list_link_inputs(bytes);
  if (!cg_read_link_inputs(inputs.images, s->request.device->sm, &source) &&
      !cg_image_find_ptx(bytes, nullptr, 0, 121, &source, &why))
    exit_with_error(2, why.text);
  cg_text_free(&file);
  if (s->options) {
    free(source.options);
    source.options = strdup(s->options);
  }
  return source;
}

static void print_kernel(const cg_retiled_kernel *retiled, const cg_shape *physical) {
  printf("// grid=%u,%u,%u block=%u,%u,%u", physical->grid.x, physical->grid.y, physical->grid.z,
         physical->block.x, physical->block.y, physical->block.z);
  for (unsigned i = 0; i < retiled->jit.count; i++)
    printf(" jit%d=%zu", retiled->jit.names[i], (size_t)retiled->jit.values[i]);
  printf(" offsets=");
  for (size_t i = 0; i <= retiled->parameter_count; i++)
    printf("%s%u", i ? "," : "", retiled->parameters[i].offset);
  printf("\n%s", retiled->ptx);
}

static bool print_retiled(const cg_ptx_source *source, const settings *s, cg_message *why) {
  cg_retiled_kernel retiled;
  cg_shape physical;
  bool succeeded =
      cg_retile_kernel(source, &s->request, &retiled, why) &&
      cg_bind_retiled_launch(&retiled, &s->shape, &physical, &(cg_retile_argument){0}, why);
  if (succeeded)
    print_kernel(&retiled, &physical);
  cg_free_retiled_kernel(&retiled);
  return succeeded;
}

// Unlike ru_maxrss, this excludes the memory of the process before exec.
static void print_peak_memory(void) {
  FILE *status = fopen("/proc/self/status", "r");
  for (char line[256]; status && fgets(line, sizeof line, status);)
    if (!strncmp(line, "VmHWM:", 6))
      printf("%s", line);
  if (status)
    (void)fclose(status);
}

int main(int argc, char **argv) {
  if (argc < 4)
    exit_with_error(2, "usage: retile_kernel FILE KERNEL X,Y,Z [SETTING=VALUE...]");
  settings s = {.request = {.kernel = argv[2],
                            .block = read_dim3(argv[3]),
                            .device = find_device("h100"),
                            .find_variable = find_variable},
                .shape = {.grid = {1, 1, 1}, .block = read_dim3(argv[3]), .shared_bytes = 32768}};
  for (int i = 4; i < argc; i++) {
    const char *name = strsep(&argv[i], "=");
    apply_setting(&s, name, argv[i] ? argv[i] : "1");
  }
  cg_dim3 limit = s.request.device->max_grid;
  s.request.folds_grid = s.shape.grid.y > limit.y || s.shape.grid.z > limit.z;
  s.request.grid_class = cg_classify_grid(&s.shape, s.request.device);
  cg_ptx_source source = read_source(argv[1], &s);
  static const char *const predictions[] = {"never", "unknown", "possible"};
  cg_message why;
  bool succeeded =
      s.predicts ? puts(predictions[cg_predict_retile(&source, &s.request, &s.shape, &why)]) >= 0
                 : print_retiled(&source, &s, &why);
  if (s.prints_peak)
    print_peak_memory();
  if (!succeeded)
    (void)fprintf(stderr, "%s\n", why.text);
  cg_ptx_source_free(&source);
  return !succeeded;
}
