// Settings, initialization, the lock and the handle pools.
#include <pthread.h>
#include <unistd.h>

#include "driver.h"
#include "models.h"

sim_settings sim;

static _Atomic CUresult state = CUDA_ERROR_NOT_INITIALIZED;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local unsigned lock_depth;
static sim_object *free_objects[SIM_KIND_COUNT];

static uint64_t read_number_setting(const char *name, uint64_t fallback) {
  const char *value = getenv(name);
  return value ? strtoull(value, nullptr, 10) : fallback;
}

static void read_devices(void) {
  const char *setting = getenv("CUDASIM_DEVICES");
  char *names = strdupa(setting ? setting : "h100,jetson-agx-xavier");
  for (char *rest, *name = strtok_r(names, ",", &rest); name;
       name = strtok_r(nullptr, ",", &rest)) {
    if (sim.device_count == SIM_MAX_DEVICES)
      sim_die("CUDASIM_DEVICES: more than %d devices", SIM_MAX_DEVICES);
    if (!sim_find_model(name, &sim.devices[sim.device_count++]))
      sim_die("CUDASIM_DEVICES: unknown device %s", name);
  }
}

static void read_delay(void) {
  const char *setting = getenv("CUDASIM_DELAY"), *colon = setting ? strrchr(setting, ':') : nullptr;
  if (setting && !colon)
    sim_die("CUDASIM_DELAY must be KERNEL:MILLISECONDS");
  if (setting) {
    sim.delayed_kernel = sim_copy(setting, colon - setting);
    sim.delay_milliseconds = strtod(colon + 1, nullptr);
  }
}

[[gnu::constructor]] static void read_settings(void) {
  read_devices();
  read_delay();
  sim.memory_bytes = read_number_setting("CUDASIM_MEMORY", 4ULL << 30);
  sim.version = (int)read_number_setting("CUDASIM_VERSION", CUDA_VERSION);
  sim.init_error =
      read_number_setting("CUDASIM_INIT_ERROR", sim.device_count ? 0 : CUDA_ERROR_NO_DEVICE);
  sim.jit_error = read_number_setting("CUDASIM_JIT_ERROR", 0);
  sim.launch_error = read_number_setting("CUDASIM_LAUNCH_ERROR", 0);
  sim.is_execution_enabled = read_number_setting("CUDASIM_EXECUTE", 1);
  sim.is_unlimited = read_number_setting("CUDASIM_UNLIMITED", 0);
  sim.watchdog = read_number_setting("CUDASIM_WATCHDOG", 0);
}

static void shut_down(void) { state = CUDA_ERROR_DEINITIALIZED; }

static void reset_after_fork(void) { state = CUDA_ERROR_NOT_INITIALIZED; }

static void initialize_state(void) {
  atexit(shut_down);
  pthread_atfork(nullptr, nullptr, reset_after_fork);
  state = CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  TRY(sim_require(flags == 0));
  TRY(sim.init_error);
  pthread_once(&once, initialize_state);
  return state;
}

CUresult cuDriverGetVersion(int *version) {
  *version = sim.version;
  return CUDA_SUCCESS;
}

CUresult sim_check_initialized(void) { return atomic_load_explicit(&state, memory_order_relaxed); }

int sim_lock(void) {
  lock_depth++;
  return pthread_mutex_lock(&lock);
}

void sim_unlock(const int *) {
  lock_depth--;
  pthread_mutex_unlock(&lock);
}

void sim_sleep_unlocked(unsigned microseconds) {
  for (unsigned i = 0; i < lock_depth; i++)
    pthread_mutex_unlock(&lock);
  usleep(microseconds);
  for (unsigned i = 0; i < lock_depth; i++)
    pthread_mutex_lock(&lock);
}

void *sim_create_object(sim_kind kind, size_t size) {
  static uint64_t last_id;
  sim_object *object = free_objects[kind];
  if (object)
    free_objects[kind] = object->next_free;
  else
    object = sim_allocate(size);
  memset(object, 0, size);
  *object = (sim_object){.kind = kind, .id = ++last_id};
  return object;
}

void sim_destroy_object(void *handle) {
  sim_object *object = handle;
  object->next_free = free_objects[object->kind];
  free_objects[object->kind] = object;
  object->kind = SIM_FREED;
}
