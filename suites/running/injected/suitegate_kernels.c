/* Logs the name of each CUDA kernel once, as it is launched or put into a graph.
 *
 * The driver loads this library into each process that starts CUDA, as CUDA_INJECTION64_PATH asks. The few parts of
 * CUPTI that it needs are declared here, so that it builds without the toolkit.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct { /* the start of CUpti_CallbackData */
    int site;
    const char *function;
    const void *parameters;
    void *result;
    const char *symbol;
} Call;

enum { DRIVER_API = 1, ON_ENTRY = 0, CALLBACK_IDS = 2000, SLOTS = 1 << 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char log_path[4096];
static uint64_t seen[SLOTS]; /* hashes of names; one that is pushed out is only logged again */
static void *cupti, *subscriber;
static int has_given_way, has_started;

static void append(const char *kind, const char *text) {
    struct iovec record[] = {{(void *)kind, strlen(kind)}, {"\x1f", 1}, {(void *)text, strlen(text) + 1}};
    int log = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0 || writev(log, record, 3) < 0) unlink(log_path);
    if (log >= 0) close(log);
}

static void on_call(void *unused, int domain, uint32_t id, const Call *call) {
    if (domain != DRIVER_API || call->site != ON_ENTRY) return;
    /* A node that is added by hand has no name here; one that is captured from a stream has. */
    const char *name = strstr(call->function, "Graph") ? NULL : call->symbol;
    uint64_t hash = 14695981039346656037u;
    for (const char *at = name; at && *at; at++) hash = (hash ^ (unsigned char)*at) * 1099511628211u;
    pthread_mutex_lock(&lock);
    if (seen[hash % SLOTS] != hash) append(name ? "kernel" : "kernels", name ? name : "unseen");
    seen[hash % SLOTS] = hash;
    pthread_mutex_unlock(&lock);
}

static int subscribe(void) {
    const char *names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8", "libcupti.so"};
    /* A second copy beside the one that PyTorch brings would break its profiler. */
    for (int at = 0; at < 8 && !cupti; at++) cupti = dlopen(names[at % 4], RTLD_LAZY | (at < 4 ? RTLD_NOLOAD : 0));
    if (!cupti) return 0;
    int (*start)(void **, void *, void *) = dlsym(cupti, "cuptiSubscribe");
    int (*name_of)(int, uint32_t, const char **) = dlsym(cupti, "cuptiGetCallbackName");
    int (*enable)(uint32_t, void *, int, uint32_t) = dlsym(cupti, "cuptiEnableCallback");
    if (!start || !name_of || !enable || start(&subscriber, on_call, NULL)) return 0;
    int enabled = 0;
    for (uint32_t id = 1; id < CALLBACK_IDS; id++) {
        const char *name = NULL;
        if (name_of(DRIVER_API, id, &name) || !name || !strstr(name, "Kernel")) continue;
        if (!strncmp(name, "cuLaunch", 8) || !strncmp(name, "cuGraphAddKernelNode", 20))
            enabled += !enable(1, subscriber, DRIVER_API, id);
    }
    return enabled;
}

static void say_whether_seen(void) { append("kernels", subscriber ? "seen" : "unseen"); }

int InitializeInjection(void) {
    const char *log = getenv("SUITEGATE_TRACE_LOG");
    if (!log) return 1;
    if (!*log_path) snprintf(log_path, sizeof log_path, "%s", log);
    if (has_given_way || !subscribe()) subscriber = NULL;
    has_started = 1;
    say_whether_seen();
    return 1;
}

void suitegate_log_to(const char *path) {
    pthread_mutex_lock(&lock);
    snprintf(log_path, sizeof log_path, "%s", path);
    memset(seen, 0, sizeof seen);
    if (has_started) say_whether_seen();
    pthread_mutex_unlock(&lock);
}

void suitegate_give_way(void) {
    has_given_way = 1;
    if (!subscriber) return;
    int (*stop)(void *) = dlsym(cupti, "cuptiUnsubscribe");
    stop(subscriber);
    subscriber = NULL;
    say_whether_seen();
}
