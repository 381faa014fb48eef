/* Preloaded into every process of a trial. It works through files in the folder TORTURE_SHIM:
 *
 *   unsynced.NAME   what each sector of the store's file NAME held before each write since its
 *                   last sync. shim.py reads it.
 *   failing         while it exists no sync completes: the process that asks for one dies.
 *   short.PID       while it exists that process can start no process or thread. Each refusal adds
 *                   a byte. RLIMIT_NPROC would not do, as it spares root.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define SECTOR 512

/* Its size divides a page's, so a kill can't leave part of one in the file. */
struct record {
    int64_t offset, file_size;
    char padding[SECTOR - 16], before[SECTOR];
};

static char folder[PATH_MAX / 2], store[PATH_MAX / 2];

__attribute__((constructor)) static void read_settings(void) {
    snprintf(folder, sizeof folder, "%s", getenv("TORTURE_SHIM") ?: "");
    snprintf(store, sizeof store, "%s", getenv("RELIQ_DB") ?: "");
}

static int log_of_path(const char *path, char *log) {
    size_t length = strlen(store);
    if (!*folder || *store != '/' || strncmp(path, store, length)) return 0;
    const char *suffix = path + length;
    if (*suffix && strcmp(suffix, "-wal") && strcmp(suffix, "-journal")) return 0;
    snprintf(log, PATH_MAX, "%s/unsynced.%s", folder, strrchr(path, '/') + 1);
    return 1;
}

static int log_of(int descriptor, char *log) {
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && log_of_path(path, log);
}

/* A write that can't be logged, for want of a descriptor, counts as having reached the disk. */
static void log_write(int descriptor, size_t count, off64_t offset) {
    char log[PATH_MAX];
    struct stat status;
    if (!log_of(descriptor, log) || fstat(descriptor, &status)) return;
    int out = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (out < 0) return;
    for (off64_t at = offset - offset % SECTOR; at < offset + (off64_t)count; at += SECTOR) {
        struct record record = {at, status.st_size};
        if (pread(descriptor, record.before, SECTOR, at) < 0) break;
        if (write(out, &record, sizeof record) < 0) break;
    }
    close(out);
}

ssize_t pwrite64(int descriptor, const void *data, size_t count, off64_t offset) {
    log_write(descriptor, count, offset);
    return REAL(pwrite64)(descriptor, data, count, offset);
}

static int sync_with(int (*real)(int), int descriptor) {
    char log[PATH_MAX], failing[PATH_MAX];
    if (!log_of(descriptor, log)) return real(descriptor);
    snprintf(failing, sizeof failing, "%s/failing", folder);
    if (!access(failing, F_OK)) raise(SIGKILL);
    int result = real(descriptor);
    if (!result) REAL(unlink)(log);
    return result;
}

int fsync(int descriptor) { return sync_with(REAL(fsync), descriptor); }
int fdatasync(int descriptor) { return sync_with(REAL(fdatasync), descriptor); }

int unlink(const char *path) {
    char log[PATH_MAX];
    if (log_of_path(path, log)) REAL(unlink)(log);
    return REAL(unlink)(path);
}

static int is_short(void) {
    char flag[PATH_MAX];
    struct stat status;
    snprintf(flag, sizeof flag, "%s/short.%d", folder, getpid());
    if (!*folder || stat(flag, &status) || truncate(flag, status.st_size + 1)) return 0;
    errno = EAGAIN;
    return 1;
}

pid_t fork(void) { return is_short() ? -1 : REAL(fork)(); }

/* A function can't return twice on one stack, so this can't pass the call on. */
pid_t vfork(void) { return fork(); }

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *options, char *const argv[], char *const env[]) {
    return is_short() ? EAGAIN : REAL(posix_spawn)(pid, path, actions, options, argv, env);
}

int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *options, char *const argv[], char *const env[]) {
    return is_short() ? EAGAIN : REAL(posix_spawnp)(pid, name, actions, options, argv, env);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *),
                   void *argument) {
    return is_short() ? EAGAIN : REAL(pthread_create)(thread, options, run, argument);
}
